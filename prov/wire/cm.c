/* SPDX-License-Identifier: BSD-2-Clause */
/* Connect and accept data: rxm's, and then ours, which rxm does not read. */
#include <string.h>

#include "resil_wire.h"

#define OWN_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 2 : 1)

enum {
	/* Older rxm says 0, and uses credits if its own end can. */
	CREDITS_ON = 1,
	CREDITS_OFF,
};

struct rxm_request {
	uint8_t version;
	uint8_t byte_order;
	uint8_t ctrl_version;
	uint8_t op_version;
	uint16_t listen_port;
	uint8_t credits;
	/* Padding to rxm. */
	uint8_t attempt;
	uint32_t eager_limit;
	uint32_t rx_size;
	uint64_t conn_id;
};

struct rxm_reply {
	uint64_t conn_id;
	uint32_t rx_size;
	uint8_t credits;
	uint8_t padding[3];
};

#define HAS_SOFT_KEYS  1
#define HAS_HELLO      2
#define ANSWERS_PROBES 4
#define IS_CONTACT     8
#define FAILS_OVER     16
#define NEEDS_FAILOVER 32

struct greeting {
	/*
	 * resil 0.1 has version 1, and takes any other for plain rxm, as we do.
	 */
	char magic[7];
	uint8_t flags;
	uint64_t instance;
};

static const char magic[7] = "resil\0\2";

_Static_assert(sizeof(struct rxm_request) + sizeof(struct greeting) +
			       sizeof(struct resil_hello) <=
		       RESIL_CM_SIZE_MAX,
	       "a request fits");
_Static_assert(sizeof(struct resil_rail_data) <= 55,
	       "verbs takes no more on InfiniBand");

size_t resil_cm_pack(const struct resil_cm_info *info, bool is_request,
		     size_t room, unsigned char data[RESIL_CM_SIZE_MAX])
{
	uint64_t conn_id = (uint64_t) info->pid << 32 | info->index;
	uint8_t credits = info->has_credits ? CREDITS_ON : CREDITS_OFF;
	struct rxm_request request = {RESIL_CM_VERSION,	  OWN_BYTE_ORDER,
				      RESIL_CTRL_VERSION, RESIL_CM_OP_VERSION,
				      info->listen_port,  credits,
				      info->attempt,	  info->eager_limit,
				      info->rx_size,	  conn_id};
	struct rxm_reply reply = {conn_id, info->rx_size, credits};
	struct greeting greeting = {.instance = info->instance};
	size_t len = is_request ? sizeof(request) : sizeof(reply);
	bool has_hello = info->hello && room >= RESIL_CM_SIZE_MAX;

	memcpy(data, is_request ? (void *) &request : &reply, len);
	memcpy(greeting.magic, magic, sizeof(magic));
	greeting.flags = (info->has_soft_keys ? HAS_SOFT_KEYS : 0) |
			 (info->answers_probes ? ANSWERS_PROBES : 0) |
			 (info->is_contact ? IS_CONTACT : 0) |
			 (info->fails_over ? FAILS_OVER : 0) |
			 (info->needs_failover ? NEEDS_FAILOVER : 0) |
			 (has_hello ? HAS_HELLO : 0);
	memcpy(data + len, &greeting, sizeof(greeting));
	len += sizeof(greeting);
	if (!has_hello)
		return len;
	memcpy(data + len, info->hello, sizeof(struct resil_hello));
	return len + sizeof(struct resil_hello);
}

static void unpack_greeting(const unsigned char *data, size_t len,
			    struct resil_cm_info *info)
{
	struct greeting greeting;

	if (len < sizeof(greeting) || memcmp(data, magic, sizeof(magic)) != 0)
		return;
	memcpy(&greeting, data, sizeof(greeting));
	info->is_resil = true;
	info->has_soft_keys = greeting.flags & HAS_SOFT_KEYS;
	info->instance = greeting.instance;
	info->answers_probes = greeting.flags & ANSWERS_PROBES;
	info->is_contact = greeting.flags & IS_CONTACT;
	info->fails_over = greeting.flags & FAILS_OVER;
	info->needs_failover = greeting.flags & NEEDS_FAILOVER;
	if (greeting.flags & HAS_HELLO &&
	    len >= sizeof(greeting) + sizeof(struct resil_hello))
		info->hello = data + sizeof(greeting);
}

static const char *request_fault(const struct rxm_request *request)
{
	if (request->version != RESIL_CM_VERSION)
		return "its request is not that of an RDM endpoint, or of a "
		       "newer one";
	if (request->byte_order != OWN_BYTE_ORDER)
		return "it has another byte order";
	if (request->ctrl_version != RESIL_CTRL_VERSION ||
	    request->op_version != RESIL_CM_OP_VERSION)
		return "it has another version of rxm's protocol";
	return NULL;
}

const char *resil_cm_unpack(const void *data, size_t len, bool is_request,
			    struct resil_cm_info *info)
{
	size_t rxm_len = is_request ? sizeof(struct rxm_request) :
				      sizeof(struct rxm_reply);
	struct rxm_request request = {0};
	struct rxm_reply reply;

	memset(info, 0, sizeof(*info));
	if (len < rxm_len)
		return "its connect data is not that of an RDM endpoint";
	if (is_request) {
		memcpy(&request, data, sizeof(request));
		reply = (struct rxm_reply){request.conn_id, request.rx_size,
					   request.credits};
	} else {
		memcpy(&reply, data, sizeof(reply));
	}

	info->index = (uint32_t) reply.conn_id;
	info->pid = (uint32_t) (reply.conn_id >> 32);
	info->rx_size = reply.rx_size;
	info->has_credits = reply.credits != CREDITS_OFF;
	info->listen_port = request.listen_port;
	info->eager_limit = request.eager_limit;
	info->attempt = request.attempt;
	unpack_greeting((const unsigned char *) data + rxm_len, len - rxm_len,
			info);
	return is_request ? request_fault(&request) : NULL;
}

bool resil_cm_is_mismatch(const void *data, size_t len)
{
	return len >= sizeof(RESIL_CM_MISMATCH) &&
	       !memcmp(data, RESIL_CM_MISMATCH, strlen(RESIL_CM_MISMATCH));
}

bool resil_rail_data_read(const void *data, size_t len,
			  struct resil_rail_data *rail)
{
	if (len < sizeof(*rail))
		return false;
	memcpy(rail, data, sizeof(*rail));
	return !memcmp(rail->magic, RESIL_RAIL_MAGIC, sizeof(rail->magic)) &&
	       rail->purpose <= RESIL_RAIL_ANSWER;
}
