/* SPDX-License-Identifier: BSD-2-Clause */
/* What "fi_resil status" reads from real processes. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "pair.h"
#include "resil_status.h"

static const struct node model = {
	FI_EP_RDM, FI_TAGGED | FI_MSG | FI_DIRECTED_RECV, .size = 2 * MIB};

TEST_FILE(.on = "tcp verbs", .setup = use_resil)

/* The command's output, and then its status. */
static const char *output_of(const char *command)
{
	const char *path = format("%s/out", scratch_folder());

	run_shell(
		format("{ %s; echo \"status $?\"; } >%s 2>&1", command, path));
	return read_file(path);
}

/* The jq filter gets the report of that process. */
static void must_hold(pid_t pid, const char *filter)
{
	MUST_CONTAIN(output_of(format(FI_RESIL
				      " status --json | jq -c '.processes[] | "
				      "select(.pid == %d) | "
				      "if %s then \"holds\" else . end'",
				      pid, filter)),
		     "\"holds\"\nstatus 0");
}

static void greet(struct side *side)
{
	receive_pattern(&side->node, 100, 0);
	pair_meet(side);
}

static void start(struct side *side, void (*prepare)(void),
		  void (*far)(struct side *side))
{
	pair_start(&(struct pair){model, NULL, prepare, far}, side);
	send_pattern(&side->node, side->peer, 100, 0);
	pair_meet(side);
}

static void as_rank_7(void)
{
	setenv("PMI_RANK", "7", 1);
	setenv("SLURM_JOB_ID", "a\"b\\\n\033c", 1);
}

static void post_and_stop(struct side *side)
{
	struct node *node = &side->node;

	greet(side);
	OK(fi_trecv(node->ep, node->buf, 64, node->desc, side->peer, 5, 0,
		    NULL));
	OK(fi_recv(node->ep, node->buf, 32, node->desc, FI_ADDR_UNSPEC, NULL));
	OK(SETTLED(node, fi_tsend(node->ep, node->buf + MIB, MIB, node->desc,
				  side->peer, UINT64_MAX, NULL)));
	OK(raise(SIGSTOP));
}

TEST(stopped_process_shows_its_last_operations)
{
	struct side side;
	const char *text;

	start(&side, as_rank_7, post_and_stop);
	MUST_BE(waitpid(side.other.pid, NULL, WUNTRACED), side.other.pid);
	progress_for(&side.node, 0.7);
	must_hold(
		side.other.pid,
		".state == \"stopped\" and .rank == \"7\" and .last_call_ms > "
		"600 and "
		"(.peers[0] | .state == \"connected\" and .received == 100 and "
		".sent == 1048576 and "
		"([.pending[] | [.kind, .tag, .size, .age_ms > 600]] | sort) "
		"== "
		"[[\"offer\", \"0xffffffffffffffff\", 1048576, true], "
		"[\"receive\", \"0x5\", 64, true]]) and "
		"(.peers[1] | .address == \"any\" and .pending[0].size == 32)");
	must_hold(getpid(), ".peers[0] | .rank == \"7\" and [.pending[].kind] "
			    "== [\"unexpected\"]");

	text = output_of(FI_RESIL " status");
	MUST_CONTAIN(text, "rank 7 of job a\"b\\\\x0a\\x1bc, process ");
	MUST_CONTAIN(text, "    receive    tag 5, 64 B, for ");
	text = output_of(FI_RESIL " status --prometheus");
	MUST_CONTAIN(text,
		     "job_id=\"a\\\"b\\\\\\\\x0a\\\\x1bc\",rank=\"7\"} 1\n");
	MUST_CONTAIN(text, "peer_rank=\"7\"} 100\n");
	MUST(occurrences(
		     output_of("timeout 1 " FI_RESIL " status --watch 100ms"),
		     "tag 5,") > 1 ||
	     on_verbs());
	peer_kill(side.other);
}

static void exchange(struct side *side)
{
	int i;

	greet(side);
	for (i = 0; i < 30; i++)
		receive_pattern(&side->node, (size_t) 1 << i % 21, 0);
}

static int own_record(void)
{
	char target[64];
	int fd;

	for (fd = 0; fd < 1000; fd++) {
		memset(target, 0, sizeof(target));
		if (readlink(format("/proc/self/fd/%d", fd), target,
			     sizeof(target) - 1) > 0 &&
		    strstr(target, RESIL_STATUS_NAME))
			return fd;
	}
	return -1;
}

static void send_all_sizes(struct side *side)
{
	int i;

	for (i = 0; i < 30; i++)
		send_pattern(&side->node, side->peer, (size_t) 1 << i % 21, 0);
}

TEST(finished_operations_and_closed_domains_leave_nothing)
{
	struct side side;

	start(&side, NULL, exchange);
	send_all_sizes(&side);
	OK(fi_trecv(side.node.ep, side.node.buf, 8, side.node.desc, side.peer,
		    1, 0, &side));
	OK(fi_cancel(&side.node.ep->fid, &side));
	must_hold(getpid(), "[.peers[].pending[]] == []");
	must_hold(side.other.pid, "[.peers[].pending[]] == []");
	pair_finish(&side);
	MUST_BE(own_record(), -1);
}

/* Damage to the head, and then to all that follows it. */
TEST(damaged_record_is_skipped_and_harms_nobody, .variants = 2)
{
	off_t from = _i ? sizeof(struct resil_status_head) : 40, at;
	uint64_t seed = 1;
	struct side side;
	struct stat file;
	uint32_t word;
	int fd;

	start(&side, NULL, exchange);
	fd = own_record();
	OK(fstat(fd, &file));
	MUST(ftruncate(fd, 0));
	for (at = from; at < file.st_size; at += sizeof(word)) {
		word = next_random(&seed) >> (at % 3 * 14);
		MUST_BE(pwrite(fd, &word, sizeof(word), at), sizeof(word));
	}
	MUST_CONTAIN(output_of(FI_RESIL " status"),
		     format("of process %d", getpid()));
	MUST_CONTAIN(output_of(FI_RESIL " status"), "status 1");
	must_hold(side.other.pid, ".rdm");
	send_all_sizes(&side);
	progress_for(&side.node, 0.6);
	pair_finish(&side);
}

static void look_as_another_user(struct peer parent, int fd)
{
	become_user(0, 0);
	MUST(open(format("/proc/%d/fd/%d", getppid(), fd), O_RDONLY) < 0);
}

TEST(other_users_and_forked_children_have_no_part_in_it, .on = "tcp")
{
	struct node node = model;
	struct stat file;
	pid_t child;

	node_open(&node);
	OK(fstat(own_record(), &file));
	MUST_BE(file.st_mode & 0777, 0400);
	if (!geteuid())
		peer_join(peer_start(look_as_another_user, own_record()));
	OK(fi_recv(node.ep, node.buf, 8, node.desc, FI_ADDR_UNSPEC, &node));
	child = fork();
	if (!child)
		_exit(own_record() >= 0 || fi_cancel(&node.ep->fid, &node));
	peer_join((struct peer){child, -1});
	must_hold(getpid(), ".peers[0].pending | length == 1");
}

static void become_a_daemon(struct peer parent, int unused)
{
	struct node node = model;

	node_open(&node);
	if (fork())
		_exit(0);
	progress_for(&node, 0.1);
	OK(fi_recv(node.ep, node.buf, 8, node.desc, FI_ADDR_UNSPEC, &node));
	tell(parent, (uint64_t) getpid());
	(void) hear(parent);
}

TEST(daemon_is_seen_in_its_parents_place, .on = "tcp")
{
	struct peer server = peer_start(become_a_daemon, 0);

	must_hold((pid_t) hear(server), ".peers[0].pending | length == 1");
	tell(server, 0);
}

TEST(connected_endpoints_are_listed_too)
{
	struct node node = {FI_EP_MSG};

	node_open(&node);
	must_hold(getpid(), ".rdm == false");
	node_close(&node);
	MUST_BE(own_record(), -1);
}

/* The kernel would kill it for a larger file.  The runner's log is one. */
TEST(limit_on_file_size_only_hides_it, .on = "tcp")
{
	struct node node = {FI_EP_RDM, .port = unused_port()};

	OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4000, RLIM_INFINITY}));
	node_open(&node);
	MUST_BE(own_record(), -1);
	send_pattern(&node, node_insert(&node, node.port), 100, 0);
	receive_pattern(&node, 100, 0);
	node_close(&node);
}

TEST(long_report_is_split_into_lines_that_srun_keeps_whole, .on = "tcp")
{
	struct node node = model;
	int i;

	node_open(&node);
	for (i = 0; i < 3000; i++)
		OK(fi_trecv(node.ep, node.buf, 8, node.desc,
			    node_insert(&node, (uint16_t) (1 + i % 100)),
			    (uint64_t) i, 0, NULL));
	MUST_CONTAIN(
		output_of(format("SLURM_STEP_NUM_TASKS=2 " FI_RESIL
				 " status --json | "
				 "awk 'length > 1000 { exit } 1' | jq -s "
				 "'[.[].processes[] | "
				 "select(.pid == %d) | .peers[].pending[].tag] "
				 "| unique | length'",
				 getpid())),
		"3000\n");
}
