/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "driver.h"

#define BACKLOG 1024

enum call {
	BIND = 1,
	LISTEN = 2,
	CONNECT = 3,
	ACCEPT_REQUEST = 4,
	ACCEPT_REGISTER = 5,
	SEND = 6,
	RECEIVE = 7,
	REGISTER = 8,
	UNREGISTER = 9,
	READ_FROM = 10,
	WRITE_TO = 11,
	READ_FROM_INTO_MEMORY = 12,
	WRITE_TO_FROM_MEMORY = 13,
	GET_NODES = 14,
	FENCE_SIGNAL = 17,
	GET_VERSION = 23,
};

enum {
	MAY_READ_AND_WRITE = 3,
	COPY_BY_CPU = 1,
	COPY_AND_WAIT = 4,
	FENCE_OWN_COPIES = 1,
	SIGNAL_LOCAL = 0x10,
	SIGNAL_REMOTE = 0x20,
};

struct port_id {
	uint16_t node;
	uint16_t port;
};

struct copy {
	int64_t local;
	uint64_t len;
	int64_t remote;
	const void *memory;
	int32_t flags;
};

/* MPSS 3 encodes the size of a pointer, mainline that of the argument. */
static int call(struct scif_fd end, enum call number, void *arg, size_t size)
{
	unsigned long request = _IOC(_IOC_READ | _IOC_WRITE, 's', number,
				     end.is_mpss3 ? sizeof(void *) : size);

	return ioctl(end.fd, request, arg) < 0 ? -errno : 0;
}

#define CALL(end, number, arg) call(end, number, &(arg), sizeof(arg))

/* Asks for no list, since mainline leaves its last entry out. */
static int count_nodes(struct scif_fd end, struct scif_device *device)
{
	uint16_t unused;
	struct {
		uint16_t *nodes;
		int32_t count;
		uint16_t *own;
	} mpss3 = {&unused, 0, &device->own_node};
	struct {
		uint16_t *nodes;
		uint16_t *own;
		int32_t count;
	} mainline = {&unused, &device->own_node, 0};
	int ret = end.is_mpss3 ? CALL(end, GET_NODES, mpss3) :
				 CALL(end, GET_NODES, mainline);

	device->node_count = end.is_mpss3 ? mpss3.count : mainline.count;
	return ret;
}

int scif_open(const struct scif_device *device, struct scif_fd *end)
{
	end->is_mpss3 = device->is_mpss3;
	end->fd = open(device->path, O_RDWR | O_CLOEXEC);
	return end->fd < 0 ? -errno : 0;
}

int scif_device_find(struct scif_device *device)
{
	struct scif_fd end;
	int ret;

	*device = (struct scif_device){.path = RESIL_SCIF_MPSS3_PATH};
	ret = scif_open(device, &end);
	if (ret == -ENOENT) {
		device->path = RESIL_SCIF_MAINLINE_PATH;
		ret = scif_open(device, &end);
	}
	if (ret)
		return ret;

	/* Not by the path, which may be a link to the other. */
	device->is_mpss3 = end.is_mpss3 =
		ioctl(end.fd, _IO('s', GET_VERSION), NULL) > 0;
	ret = count_nodes(end, device);
	close(end.fd);
	return ret;
}

int scif_bind(struct scif_fd end, uint16_t *port)
{
	uint64_t arg = *port;
	int ret = CALL(end, BIND, arg);

	if (!ret)
		*port = (uint16_t) arg;
	return ret == -EINVAL ? -EADDRINUSE : ret;
}

int scif_listen(struct scif_fd end)
{
	return ioctl(end.fd, _IOW('s', LISTEN, int32_t), (long) BACKLOG) < 0 ?
		       -errno :
		       0;
}

int scif_connect(struct scif_fd end, struct resil_scif_name peer)
{
	struct {
		struct port_id own;
		struct port_id peer;
	} arg = {.peer = {peer.node, peer.port}};

	return CALL(end, CONNECT, arg);
}

int scif_accept(struct scif_fd listener, struct scif_fd fresh,
		struct resil_scif_name *peer)
{
	struct {
		int32_t flags;
		struct port_id peer;
		uint64_t token;
	} arg = {0};
	int ret = CALL(listener, ACCEPT_REQUEST, arg);

	if (ret)
		return ret;
	*peer = (struct resil_scif_name){arg.peer.node, arg.peer.port};
	return CALL(fresh, ACCEPT_REGISTER, arg.token);
}

int scif_register(struct scif_fd end, void *memory, size_t len, int64_t *offset)
{
	struct {
		void *memory;
		uint64_t len;
		int64_t wanted;
		int32_t protection;
		int32_t flags;
		int64_t given;
	} arg = {memory, len, .protection = MAY_READ_AND_WRITE};
	int ret = CALL(end, REGISTER, arg);

	*offset = arg.given;
	return ret;
}

int scif_unregister(struct scif_fd end, int64_t offset, size_t len)
{
	struct {
		int64_t offset;
		uint64_t len;
	} arg = {offset, len};

	return CALL(end, UNREGISTER, arg);
}

static int stream(struct scif_fd end, enum call number, const void *buf,
		  size_t len)
{
	struct {
		const void *buf;
		int32_t len;
		int32_t flags;
		int32_t count;
	} arg = {buf, (int32_t) len};
	int ret = CALL(end, number, arg);

	return ret ? ret : arg.count;
}

int scif_send(struct scif_fd end, const void *buf, size_t len)
{
	return stream(end, SEND, buf, len);
}

int scif_receive(struct scif_fd end, void *buf, size_t len)
{
	return stream(end, RECEIVE, buf, len);
}

int scif_write_now(struct scif_fd end, int64_t local, int64_t remote,
		   size_t len)
{
	struct copy arg = {local, len, remote, .flags = COPY_BY_CPU};

	return CALL(end, WRITE_TO, arg);
}

int scif_read_now(struct scif_fd end, int64_t local, int64_t remote, size_t len)
{
	struct copy arg = {local, len, remote, .flags = COPY_BY_CPU};

	return CALL(end, READ_FROM, arg);
}

int scif_fetch(struct scif_fd end, int64_t local, int64_t remote, size_t len)
{
	struct copy arg = {local, len, remote, .flags = COPY_AND_WAIT};

	return CALL(end, READ_FROM, arg);
}

int scif_fetch_to(struct scif_fd end, void *buf, int64_t remote, size_t len)
{
	struct copy arg = {0, len, remote, buf, COPY_AND_WAIT};

	return CALL(end, READ_FROM_INTO_MEMORY, arg);
}

int scif_write_later(struct scif_fd end, const void *buf, int64_t remote,
		     size_t len)
{
	struct copy arg = {0, len, remote, buf};

	return CALL(end, WRITE_TO_FROM_MEMORY, arg);
}

int scif_signal(struct scif_fd end, int64_t local, int64_t remote,
		uint64_t value)
{
	struct {
		int64_t local;
		uint64_t local_value;
		int64_t remote;
		uint64_t remote_value;
		int32_t flags;
	} arg = {RESIL_MAX(local, 0), value, RESIL_MAX(remote, 0), value,
		 FENCE_OWN_COPIES | (remote < 0 ? 0 : SIGNAL_REMOTE) |
			 (local < 0 ? 0 : SIGNAL_LOCAL)};

	return CALL(end, FENCE_SIGNAL, arg);
}
