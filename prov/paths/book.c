/* SPDX-License-Identifier: BSD-2-Clause */
/* The peers' whole names, of which RDM keeps only the first address. */
#include "paths.h"

struct paths_entry {
	struct resil_addr addr;
	struct resil_path_name name;
	size_t users;
	bool owes_error;
	uint32_t instance;
	UT_hash_handle hh;
};

void resil_path_end_addr(const struct resil_path_end *end,
			 struct resil_addr *addr)
{
	resil_addr_from_ip(addr, &end->ip);
	resil_addr_set_port(addr, end->port);
}

static struct paths_entry *find(struct paths_domain *domain,
				const struct resil_addr *addr)
{
	struct paths_entry *entry;

	HASH_FIND(hh, domain->book, addr, sizeof(*addr), entry);
	return entry;
}

static struct paths_entry *add(struct paths_domain *domain,
			       const struct resil_addr *addr)
{
	struct paths_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->addr = *addr;
	HASH_ADD(hh, domain->book, addr, sizeof(entry->addr), entry);
	if (entry->hh.tbl)
		return entry;
	free(entry);
	return NULL;
}

int resil_book_add(struct fid *fid, const struct resil_path_name *name)
{
	struct paths_domain *domain = paths_domain_of(fid);
	struct paths_entry *entry;
	struct resil_addr addr;

	resil_path_end_addr(name->ends, &addr);
	paths_lock(domain);
	entry = find(domain, &addr);
	if (!entry)
		entry = add(domain, &addr);
	if (entry) {
		/* A process that has started anew may have other ports. */
		if (!entry->users++ || name->ends->kind != RESIL_PATH_EITHER)
			entry->name = *name;
	}
	paths_unlock(domain);
	return entry ? 0 : -FI_ENOMEM;
}

void resil_book_drop(struct fid *fid, const struct resil_addr *addr)
{
	struct paths_domain *domain = paths_domain_of(fid);
	struct paths_entry *entry;

	paths_lock(domain);
	entry = find(domain, addr);
	if (entry && !--entry->users) {
		HASH_DELETE(hh, domain->book, entry);
		free(entry);
	}
	paths_unlock(domain);
}

bool paths_book_find(struct paths_domain *domain, const struct resil_addr *addr,
		     struct resil_path_name *name)
{
	const struct paths_entry *entry = find(domain, addr);

	if (entry)
		*name = entry->name;
	return entry || (resil_addr_is_ip(addr) &&
			 resil_path_name_parse(addr->bytes, name) > 0);
}

bool resil_book_find(struct fid *fid, const struct resil_addr *addr,
		     struct resil_path_name *name)
{
	struct paths_domain *domain = paths_domain_of(fid);
	bool found;

	paths_lock(domain);
	found = paths_book_find(domain, addr, name);
	paths_unlock(domain);
	return found;
}

static struct paths_entry *entry_of(const struct paths_conn *conn)
{
	struct resil_addr addr;

	resil_path_end_addr(&conn->addr, &addr);
	return find(conn->domain, &addr);
}

void paths_book_owe_error(const struct paths_conn *conn)
{
	struct paths_entry *entry = entry_of(conn);

	if (!entry)
		return;
	entry->owes_error = true;
	entry->instance = conn->peers_instance;
}

bool paths_book_pay_error(const struct paths_conn *conn)
{
	struct paths_entry *entry = entry_of(conn);

	if (!entry || !entry->owes_error)
		return false;
	entry->owes_error = false;
	return conn->state == PATHS_IDLE ||
	       entry->instance == conn->peers_instance;
}

void paths_book_free(struct paths_domain *domain)
{
	struct paths_entry *entry = domain->book, *next;

	HASH_CLEAR(hh, domain->book);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
}
