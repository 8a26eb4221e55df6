/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Shows that the device exposes the faults it is meant to.  Run it with the
 * device in LD_PRELOAD; it makes its own network, and prints TAP.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi.h"

#define PORT	      2000
#define WINDOW_SIZE   (4 * (size_t) SCIF_PAGE)
#define DATA_SIZE     (WINDOW_SIZE - sizeof(uint64_t))
#define ROUNDS	      50
#define LIMIT_SECONDS 10

#define REQUIRE(condition) require(condition, #condition, __LINE__)

/* The host's end of a connection, and the card's end with its window. */
static int host, card;
static char *window;
static int64_t window_offset;
static char source[DATA_SIZE];

static void require(bool holds, const char *what, int line)
{
	if (holds)
		return;
	printf("# line %d: %s\n", line, what);
	_exit(1);
}

static int call(int fd, enum call number, void *arg)
{
	return ioctl(fd, _IOWR('s', number, void *), arg) ? errno : 0;
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
}

static int open_on(const char *node)
{
	int fd;

	setenv("SCIF_TEST_NODE", node, 1);
	fd = open(MPSS3_DEVICE, O_RDWR);
	REQUIRE(fd >= 0);
	return fd;
}

static void *dial(void *unused)
{
	struct connect_arg arg = {.peer = {1, PORT}};

	REQUIRE(!call(host, CALL_CONNECT, &arg));
	return NULL;
}

static void connect_to_card(void)
{
	struct accept_arg request = {CALL_WAITS};
	int listener = open_on("1"), port = PORT;
	pthread_t dialer;

	card = open_on("1");
	host = open_on("0");
	write_file("sys/class/mic/mic0/state", "online");
	REQUIRE(!call(listener, CALL_BIND, &port));
	REQUIRE(!ioctl(listener, _IOW('s', CALL_LISTEN, int), 1));
	REQUIRE(!pthread_create(&dialer, NULL, dial, NULL));
	REQUIRE(!call(listener, CALL_ACCEPTREQ, &request));
	REQUIRE(!call(card, CALL_ACCEPTREG, &request.token));
	pthread_join(dialer, NULL);
	close(listener);
}

static void register_window(void)
{
	struct register_arg arg = {.length = WINDOW_SIZE,
				   .protection = WINDOW_READ | WINDOW_WRITE};

	window = mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	arg.address = window;
	REQUIRE(!call(card, CALL_REG, &arg));
	window_offset = arg.placed;
}

static int start_copy(int fill)
{
	struct copy_arg arg = {.length = DATA_SIZE,
			       .remote = window_offset,
			       .address = source};

	memset(source, fill, DATA_SIZE);
	return call(host, CALL_VWRITETO, &arg);
}

static bool has_landed(int fill)
{
	return window[0] == fill && !memcmp(window, window + 1, DATA_SIZE - 1);
}

static void fence(void)
{
	uint32_t mark = 0;
	struct mark_arg arg = {FENCE_SELF, &mark};

	REQUIRE(!call(host, CALL_FENCE_MARK, &arg));
	REQUIRE(!ioctl(host, _IOWR('s', CALL_FENCE_WAIT, int), mark));
}

static void pass_message(void)
{
	struct message_arg arg = {(char[]){'!'}, 1, CALL_WAITS};

	REQUIRE(!call(host, CALL_SEND, &arg));
	REQUIRE(!call(card, CALL_RECV, &arg));
}

/* Counts, because a busy machine gives any one copy time to land. */
static int messages_ahead_of_data(bool fenced)
{
	int count = 0;

	for (int round = 1; round <= ROUNDS; round++) {
		REQUIRE(!start_copy(round));
		if (fenced)
			fence();
		pass_message();
		count += !has_landed(round);
		fence();
	}
	return count;
}

static void message_overtakes_an_unfenced_copy(void)
{
	REQUIRE(messages_ahead_of_data(false) > 0);
}

static void message_follows_a_fenced_copy(void)
{
	REQUIRE(messages_ahead_of_data(true) == 0);
}

static void early_reuse_spoils_a_copy(void)
{
	int spoiled = 0;

	for (int round = 1; round <= ROUNDS; round++) {
		REQUIRE(!start_copy(round));
		memset(source, 0, DATA_SIZE);
		fence();
		spoiled += !has_landed(round);
	}
	REQUIRE(spoiled > 0);
}

static void signal_follows_its_copies_unaided(void)
{
	struct signal_arg arg = {.remote = window_offset + (int64_t) DATA_SIZE,
				 .flags = FENCE_SELF | SIGNAL_REMOTE};

	for (int round = 1; round <= ROUNDS; round++) {
		REQUIRE(!start_copy(round));
		arg.remote_value = round;
		REQUIRE(!call(host, CALL_FENCE_SIGNAL, &arg));
		while (*(_Atomic uint64_t *) (window + DATA_SIZE) !=
		       arg.remote_value)
			usleep(10);
		REQUIRE(has_landed(round));
	}
}

static void lose_card(void)
{
	struct epoll_event event = {EPOLLIN};
	int set = epoll_create1(0);

	REQUIRE(!epoll_ctl(set, EPOLL_CTL_ADD, host, &event));
	REQUIRE(epoll_wait(set, &event, 1, 100) == 0);
	write_file("sys/class/mic/mic0/state", "lost");
	REQUIRE(epoll_wait(set, &event, 1, 2000) == 1);
	REQUIRE(event.events & EPOLLHUP);
}

static void lost_node_hangs_up(void)
{
	struct connect_arg arg = {.peer = {1, PORT}};

	lose_card();
	REQUIRE(start_copy(1) == ECONNRESET);
	REQUIRE(call(open_on("0"), CALL_CONNECT, &arg) == ENODEV);
}

static void pass_on_fault(int number)
{
	_exit(0);
}

static void lost_node_takes_its_memory(void)
{
	volatile char *mapped =
		mmap(NULL, SCIF_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, host,
		     window_offset + SCIF_PAGE);

	REQUIRE(mapped != MAP_FAILED);
	*mapped = 1;
	REQUIRE(window[SCIF_PAGE] == 1);
	lose_card();
	REQUIRE(signal(SIGSEGV, pass_on_fault) != SIG_ERR);
	/* The card's end may hang up first. */
	for (int tries = 0; tries < 200; tries++) {
		*mapped = 2;
		usleep(10000);
	}
	REQUIRE(!"a fault");
}

static bool run(void (*test)(void), const char *name)
{
	static int number;
	pid_t child = fork();
	int status = 1;

	if (!child) {
		alarm(LIMIT_SECONDS);
		connect_to_card();
		register_window();
		test();
		_exit(0);
	}
	waitpid(child, &status, 0);
	printf("%s %d - %s\n", status ? "not ok" : "ok", ++number, name);
	return !status;
}

#define RUN(test) run(test, #test)

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	static const char *const folders[] = {
		"sys", "sys/class", "sys/class/mic", "sys/class/mic/mic0"};
	char network[] = P_tmpdir "/scif-selftest-XXXXXX";
	const char *preload = getenv("LD_PRELOAD");
	bool passed = true;

	REQUIRE(!setvbuf(stdout, NULL, _IOLBF, 0));
	REQUIRE(preload && strstr(preload, "libscifdev"));
	REQUIRE(mkdtemp(network) && !chdir(network));
	for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++)
		REQUIRE(!mkdir(folders[i], 0755));
	setenv("SCIF_TEST_DIR", network, 1);
	setenv("SCIF_TEST_ABI", "mpss3", 1);
	setenv("SCIF_TEST_REORDER", "1", 0);

	puts("1..6");
	passed &= RUN(message_overtakes_an_unfenced_copy);
	passed &= RUN(message_follows_a_fenced_copy);
	passed &= RUN(early_reuse_spoils_a_copy);
	passed &= RUN(signal_follows_its_copies_unaided);
	passed &= RUN(lost_node_hangs_up);
	passed &= RUN(lost_node_takes_its_memory);

	nftw(network, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return !passed;
}
