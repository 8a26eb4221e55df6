/* SPDX-License-Identifier: BSD-2-Clause */
/* From a connection that the driver accepted to FI_CONNREQ, and its refusal. */
#include "scif.h"

void scif_request_free(struct scif_request *request)
{
	struct scif_pep *pep = request->pep;

	if (!request->is_announced)
		scif_watch_remove(&pep->eq->watch, request->conn->end.fd);
	scif_eq_withdraw(pep->eq, &request->event);
	resil_freeinfo(request->event.info);
	scif_conn_close(request->conn);
	DL_DELETE(pep->fabric->requests, request);
	free(request);
}

void scif_request_refuse(struct scif_request *request,
			 enum scif_hello_kind kind, const void *data,
			 size_t len)
{
	scif_hello_fill(request->conn, kind, data, len);
	(void) scif_hello_send(request->conn);
	scif_request_free(request);
}

/* The handle is only compared, since rxm rejects one that it has used up. */
struct scif_request *scif_request_of(struct scif_fabric *fabric,
				     const struct fid *handle)
{
	struct scif_request *request;

	DL_FOREACH(fabric->requests, request) {
		if (&request->handle == handle && request->is_announced)
			break;
	}
	return request;
}

static int announce(struct scif_request *request)
{
	const struct scif_hello *hello = &request->conn->peer_hello;
	struct scif_event *event = &request->event;
	struct scif_pep *pep = request->pep;

	request->conn->peer.stamp = hello->source_stamp;
	event->info = resil_dupinfo(pep->info);
	if (!event->info ||
	    scif_info_set_names(event->info, &pep->name, &request->conn->peer))
		return -FI_ENOMEM;

	event->info->handle = &request->handle;
	event->type = FI_CONNREQ;
	event->fid = &pep->pep.fid;
	event->len = hello->data_len;
	memcpy(event->data, hello->data, hello->data_len);
	scif_watch_remove(&pep->eq->watch, request->conn->end.fd);
	request->is_announced = true;
	scif_eq_push(pep->eq, event);
	return 0;
}

static void read_hello(struct scif_reader *reader)
{
	struct scif_request *request =
		resil_container(reader, struct scif_request, reader);
	const struct scif_hello *hello = &request->conn->peer_hello;
	int ret = scif_hello_read(request->conn);

	if (ret == -EAGAIN)
		return;
	/* Our hello shows a peer of another version what is wrong. */
	if (ret == -EPROTO || (!ret && hello->kind != SCIF_HELLO_REQUEST))
		scif_request_refuse(request, SCIF_HELLO_REJECT, NULL, 0);
	else if (!ret && hello->dest_stamp &&
		 hello->dest_stamp != resil_scif_own_stamp())
		scif_request_refuse(request, SCIF_HELLO_OTHER_HOST, NULL, 0);
	else if (ret || announce(request))
		scif_request_free(request);
}

void scif_request_begin(struct scif_pep *pep, struct scif_request *request)
{
	request->handle.fclass = FI_CLASS_CONNREQ;
	request->reader.ready = read_hello;
	request->pep = pep;
	DL_APPEND(pep->fabric->requests, request);
	if (scif_watch_add(&pep->eq->watch, request->conn->end.fd,
			   &request->reader))
		scif_request_free(request);
}
