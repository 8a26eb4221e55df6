/* SPDX-License-Identifier: BSD-2-Clause */
/* The fid_nic of an entry: libfabric has no public way to make one. */
#include <stdlib.h>
#include <string.h>

#include "resil_info.h"

#define BITS_IN_MBIT 1000000

/* MPICH follows each of the three pointers unchecked. */
struct nic {
	struct fid_nic nic;
	struct fi_device_attr device;
	struct fi_bus_attr bus;
	struct fi_link_attr link;
	char name[RESIL_DEVICE_NAME_SIZE];
};

static struct fid_nic *nic_new(const char *name,
			       const struct fi_link_attr *link);

static int nic_close(struct fid *fid)
{
	free(fid);
	return 0;
}

static int nic_control(struct fid *fid, int command, void *arg)
{
	const struct nic *nic = (struct nic *) fid;
	struct fid_nic **copy = arg;

	if (command != FI_DUP)
		return -FI_ENOSYS;
	*copy = nic_new(nic->name, &nic->link);
	return *copy ? 0 : -FI_ENOMEM;
}

/* It appends, and "len" is the room after what is there. */
static int nic_tostr(const struct fid *fid, char *buf, size_t len)
{
	const struct nic *nic = (const struct nic *) fid;
	struct resil_text text;

	if (!len)
		return 0;
	text = resil_text_on(buf + strlen(buf), len);
	resil_text_add(&text,
		       "    nic:\n"
		       "        fi_device_attr:\n"
		       "            name: %s\n"
		       "        fi_link_attr:\n"
		       "            mtu: %zu\n"
		       "            speed: %zu\n"
		       "            state: FI_LINK_%s\n",
		       nic->name, nic->link.mtu, nic->link.speed,
		       nic->link.state == FI_LINK_UP ? "UP" : "DOWN");
	return 0;
}

static struct fid_nic *nic_new(const char *name,
			       const struct fi_link_attr *link)
{
	static struct fi_ops ops = {
		.size = sizeof(ops),
		.close = nic_close,
		.control = nic_control,
		.tostr = nic_tostr,
	};
	struct nic *nic = calloc(1, sizeof(*nic));

	if (!nic)
		return NULL;
	nic->nic = (struct fid_nic){RESIL_FID(FI_CLASS_NIC, &ops, NULL),
				    &nic->device, &nic->bus, &nic->link};
	memcpy(nic->name, name, strnlen(name, sizeof(nic->name) - 1));
	nic->device.name = nic->name;
	nic->link = *link;
	return &nic->nic;
}

int resil_info_describe_port(struct fi_info *info,
			     const struct resil_port *port)
{
	struct fi_link_attr *link;

	if (!info->nic)
		info->nic = nic_new(port->name, &(struct fi_link_attr){0});
	if (!info->nic)
		return -FI_ENOMEM;
	link = info->nic->link_attr;
	if (!link)
		return 0;

	link->state =
		port->state == RESIL_PORT_ACTIVE ? FI_LINK_UP : FI_LINK_DOWN;
	if (port->rate)
		link->speed = (size_t) port->rate * BITS_IN_MBIT;
	/* InfiniBand's has nothing to do with its interface's. */
	if (port->mtu && port->kind == RESIL_PORT_ROCE)
		link->mtu = resil_roce_payload(port->mtu);
	else if (port->mtu && !resil_port_is_hca(port))
		link->mtu = port->mtu;
	return 0;
}
