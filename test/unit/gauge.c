/* SPDX-License-Identifier: BSD-2-Clause */
/* Ports' counters, on hosts that are only described. */
#include "harness.h"
#include "resil_gauge.h"

#define PORT "sys/class/infiniband/hca0/ports/2"

static void put(const char *path, const char *content)
{
	write_file(format("%s/%s", scratch_folder(), path), content,
		   strlen(content));
}

static struct resil_gauge gauge_of(enum resil_port_kind kind)
{
	struct resil_port port = {kind, "hca0", 2, .interface = "eth1"};
	struct resil_gauge gauge;

	run_shell(format("cd %s && mkdir -p proc/net " PORT "/counters " PORT
			 "/hw_counters",
			 scratch_folder()));
	put("proc/net/dev",
	    "Inter-|   Receive    |  Transmit\n"
	    " face |bytes packets |bytes packets\n"
	    " eth10: 1 1 0 0 0 0 0 0 1 1 0 0 0 0 0 0\n"
	    "  eth1:50000000000 9 0 0 0 0 0 0 70 9 0 0 0 0 0 0\n"
	    "  eth2: 3 3\n");
	resil_gauge_init(&gauge, scratch_folder(), &port);
	return gauge;
}

TEST(interface_and_soft_hca_count_in_proc, .variants = 2)
{
	struct resil_gauge gauge =
		gauge_of(_i ? RESIL_PORT_ROCE : RESIL_PORT_INTERFACE);
	struct resil_traffic traffic;

	put("sys/class/infiniband/hca0/parent", "eth1\n");
	traffic = resil_gauge_traffic(&gauge, 7);
	MUST_BE(traffic.at, 7);
	MUST_BE(traffic.received, 50000000000);
	MUST_BE(traffic.sent, 70);
	gauge.interface[3] = '2';
	MUST_BE(resil_gauge_traffic(&gauge, 7).at, 0);
}

TEST(adapter_counts_in_words)
{
	struct resil_gauge gauge = gauge_of(RESIL_PORT_ROCE);

	MUST_BE(resil_gauge_traffic(&gauge, 7).at, 0);
	put(PORT "/counters/port_rcv_data", "10000000000\n");
	put(PORT "/counters/port_xmit_data", "5\n");
	MUST_BE(resil_gauge_traffic(&gauge, 7).received, 40000000000);
	MUST_BE(resil_gauge_traffic(&gauge, 7).sent, 20);
	put(PORT "/counters/port_xmit_data", "4294967295\n");
	MUST_BE(resil_gauge_traffic(&gauge, 7).at, 0);
}

TEST(mlx5_retries_are_summed)
{
	struct resil_gauge gauge = gauge_of(RESIL_PORT_INFINIBAND);
	struct resil_retries retries;

	put(PORT "/hw_counters/local_ack_timeout_err", "100\n");
	put(PORT "/hw_counters/packet_seq_err", "20\n");
	put(PORT "/hw_counters/implied_nak_seq_err", "3\n");
	put(PORT "/hw_counters/duplicate_request", "4\n");
	MUST(!resil_gauge_retries(&gauge).are_known);
	put(PORT "/hw_counters/rnr_nak_retry_err", "5\n");
	retries = resil_gauge_retries(&gauge);
	MUST(retries.are_known);
	MUST_BE(retries.retries, 123);
	MUST_BE(retries.sequence_errors, 23);
	MUST_BE(retries.duplicates, 4);
	MUST_BE(retries.not_ready, 5);
}
