/* SPDX-License-Identifier: BSD-2-Clause */
/* A peer that speaks the protocol wrongly, from a connected endpoint of plain
 * tcp. */
#include "node.h"
#include "resil_wire.h"

TEST_FILE(.on = "tcp", .setup = capture_messages)

#define CONNECTIONS 150
#define PACKETS	    12
#define ROOM	    4096

static uint16_t port;

/* False if it is rejected. */
static bool connect_as(struct node *node, const struct resil_cm_info *info,
		       size_t cut)
{
	unsigned char data[RESIL_CM_SIZE_MAX];
	size_t len = resil_cm_pack(info, true, sizeof(data), data);
	struct cm_event event;

	OK(fi_connect(node->ep, node->info->dest_addr, data, cut ? cut : len));
	while (!poll_event(node, &event))
		relax();
	return event.type == FI_CONNECTED;
}

/* Small numbers, so that many get past the first checks and name each other. */
static size_t make_packet(struct resil_packet *packet, uint64_t *seed,
			  uint64_t key)
{
	size_t payload = (size_t[]){0, 8, 104, 112, 192}[next_random(seed) % 5],
	       i;
	unsigned int type = next_random(seed) % 20;
	struct resil_header *header = &packet->header;

	memset(packet, 0, sizeof(*packet));
	header->version = RESIL_CTRL_VERSION;
	header->type = (uint8_t) (type <= RESIL_PKT_WR_DONE ?
					  type :
					  RESIL_PKT_HELLO + type - 9);
	header->seg_size = (uint16_t) payload;
	header->seg_no = next_random(seed) % 2;
	header->msg_id = (uint64_t) (next_random(seed) % 3) << 32;
	header->control = next_random(seed) % 4;
	header->op =
		(uint8_t) (header->type == RESIL_PKT_ATOMIC ?
				   RESIL_OP_ATOMIC + next_random(seed) % 3 :
				   next_random(seed) % 2);
	header->flags = next_random(seed);
	header->size = payload * (1 + next_random(seed) % 2);
	header->key = key;
	if (header->type == RESIL_PKT_ATOMIC)
		header->key = next_random(seed) % 14 |
			      next_random(seed) % 19 << 8 |
			      next_random(seed) % 3 << 16;
	for (i = 0; i < RESIL_IOV_LIMIT; i++)
		packet->rndv.ranges[i] =
			(struct resil_range){ROOM - next_random(seed) % 64,
					     i ? 1 : header->size, key};
	packet->rndv.count = (uint8_t) (next_random(seed) % 2);
	if (!(next_random(seed) % 8))
		((uint8_t *) packet)[next_random(seed) % sizeof(*packet)] =
			(uint8_t) next_random(seed);
	return sizeof(*header) + payload - !(next_random(seed) % 40);
}

static void babble(struct peer victim, int first_seed)
{
	struct node node = {.port = port, .client = true};
	uint64_t seed = (uint64_t) first_seed, key = hear(victim);
	struct fi_cq_err_entry entry;
	int i, j;

	use_plain();
	node_open(&node);
	for (i = 0; i < CONNECTIONS; i++) {
		MUST(connect_as(&node,
				&(struct resil_cm_info){
					.pid = 1,
					.listen_port = (uint16_t) (1 + i),
					.eager_limit = 16384,
					.instance = 1},
				i % 3 ? 0 : 24));
		for (j = 0; j < PACKETS; j++) {
			(void) fi_send(node.ep, node.buf + 256 * (size_t) j,
				       make_packet((void *) (node.buf +
							     256 * (size_t) j),
						   &seed, key),
				       NULL, 0, NULL);
			(void) poll_completion(&node, &entry);
		}
		nap(0.002);
		OK(fi_close(&node.ep->fid));
		while (poll_completion(&node, &entry))
			;
		node.ep = node_endpoint(&node, node.info);
	}
	tell(victim, 0);
}

TEST(endpoint_outlives_any_packets, .variants = 3, .tags = "slow")
{
	struct node node = {FI_EP_RDM, FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC,
			    .size = ROOM};
	struct fi_cq_err_entry entry;
	struct peer babbler;
	int posted = 0, ended = 0;
	fi_addr_t self;

	port = node.port = unused_port();
	babbler = peer_start(babble, 1 + _i);
	use_resil();
	node_open(&node);
	tell(babbler, fi_mr_key(node.mr));
	while (!has_spoken(babbler)) {
		if (posted - ended < _i)
			posted += !fi_recv(node.ep, node.buf + ROOM - 150, 150,
					   NULL, FI_ADDR_UNSPEC, &node);
		ended += poll_completion(&node, &entry) &&
			 entry.op_context == &node;
	}
	peer_join(babbler);
	progress_for(&node, 0.2);
	MUST_CONTAIN(messages(), "error [peer-incompatible]");

	self = node_insert(&node, port);
	OK(fi_trecv(node.ep, node.buf, 8, NULL, FI_ADDR_UNSPEC, ~UINT64_C(1), 0,
		    &self));
	OK(SETTLED(&node,
		   fi_tinject(node.ep, "healthy", 8, self, ~UINT64_C(1))));
	while (await_completion(&node).op_context != &self)
		;
	ck_assert_str_eq((char *) node.buf, "healthy");
	node_close(&node);
}

static void knock(struct peer victim, int kind)
{
	struct node node = {.port = port, .client = true};

	use_plain();
	node_open(&node);
	(void) hear(victim);
	MUST(!connect_as(&node, &(struct resil_cm_info){.eager_limit = 100},
			 kind ? 0 : 3));
	tell(victim, 0);
}

TEST(request_that_cannot_be_served_gets_a_message, .variants = 2)
{
	struct node node = {FI_EP_RDM};
	struct peer stranger;

	port = node.port = unused_port();
	stranger = peer_start(knock, _i);
	use_resil();
	node_open(&node);
	tell(stranger, 0);
	progress_until_told(&node, stranger);
	peer_join(stranger);
	MUST_CONTAIN(messages(), _i ? "is 100, and this process's is 16384" :
				      "warning [rxm-unknown]");
	node_close(&node);
}
