/* SPDX-License-Identifier: BSD-2-Clause */
/* verbs' cache of registrations, for a user whose monitor will not start.  In
 * the guest. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "node.h"

#include <rdma/fi_ext.h>

#define BLOCK	((size_t) 8192)
#define WORKERS 4

static void setup(void)
{
	setenv("FI_MR_CACHE_MONITOR",
	       FI_MAJOR(fi_version()) < 2 ? "userfaultfd" : "kdreg2", 1);
	use_resil();
	capture_messages();
	become_user(RLIM_INFINITY, RLIM_INFINITY);
}

TEST_FILE(.on = "verbs", .setup = setup)

static void *map(size_t len, int kind)
{
	void *buf = mmap(NULL, len, PROT_READ | PROT_WRITE,
			 kind | MAP_ANONYMOUS, -1, 0);

	MUST(buf != MAP_FAILED);
	return buf;
}

static uint64_t key_of(struct node *node, void *buf, size_t len)
{
	struct fid_mr *mr = node_register(node, buf, len);
	uint64_t key = fi_mr_key(mr);

	OK(fi_close(&mr->fid));
	return key;
}

static bool reuses_keys(struct node *node, void *buf)
{
	uint64_t first = key_of(node, buf, BLOCK);

	return key_of(node, buf, BLOCK) == first;
}

static bool caches(enum fi_ep_type type)
{
	struct node node = {type};
	bool reused;

	node_open(&node);
	reused = reuses_keys(&node, map(BLOCK, MAP_PRIVATE));
	node_close(&node);
	return reused;
}

TEST(plain_verbs_is_uncached)
{
	use_plain();
	MUST(!caches(FI_EP_MSG));
}

TEST(resil_is_cached_and_says_so_once)
{
	MUST(caches(FI_EP_RDM));
	MUST(caches(FI_EP_MSG));
	MUST_BE(occurrences(messages(), "warning [cache-fallback]"), 1);
	MUST_BE(occurrences(messages(), "] "), 1);
}

TEST(user_is_obeyed_in_silence, .variants = 4)
{
	static const char *const settings[][2] = {
		{"FI_MR_CACHE_MONITOR", "disabled"},
		{"FI_MR_CACHE_MAX_COUNT", "0"},
		{"FI_RESIL_MR_CACHE", "off"},
		{"FI_MR_CACHE_MONITOR", "memhooks"},
	};

	setenv(settings[_i][0], settings[_i][1], 1);
	MUST_BE(caches(FI_EP_MSG), _i == 3);
	ck_assert_str_eq(messages(), "");
}

TEST(misspelt_monitor_gets_a_warning)
{
	setenv("FI_MR_CACHE_MONITOR", "memhook", 1);
	MUST(caches(FI_EP_MSG));
	MUST_CONTAIN(messages(), "warning [monitor-unknown]");
	MUST_CONTAIN(messages(), "\"memhook\"; it knows memhooks");
}

static void forbid_userfaultfd(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		 &(struct sock_fprog){COUNT(rules), rules}));
}

TEST(without_any_monitor_the_cost_is_said)
{
	forbid_userfaultfd();
	MUST(!caches(FI_EP_MSG));
	MUST_CONTAIN(messages(), "warning [cache-none]");
	MUST_CONTAIN(messages(), "seccomp");
}

TEST(required_cache_is_an_error)
{
	struct node node = {FI_EP_RDM};

	forbid_userfaultfd();
	setenv("FI_RESIL_MR_CACHE", "require", 1);
	OK(fi_getinfo(TEST_API, NULL, NULL, 0, node_hints(&node), &node.info));
	OK(fi_fabric(node.info->fabric_attr, &node.fabric, NULL));
	MUST_BE(fi_domain(node.fabric, node.info, &node.domain, NULL),
		-FI_ENOSYS);
	MUST_CONTAIN(messages(), "error [cache-required]");
	MUST_BE(occurrences(messages(), "] "), 1);
	OK(fi_close(&node.fabric->fid));
}

/* Before Linux 5.15, the end of one change of mappings hides all others. */
static bool forgets_changes;

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request,
						 ...)
{
	va_list args;
	void *arg;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (forgets_changes && request == UFFDIO_WRITEPROTECT) {
		errno = EFAULT;
		return -1;
	}
	return ((__typeof__(ioctl) *) dlsym(RTLD_NEXT, "ioctl"))(fd, request,
								 arg);
}

/* As on RHEL, whose kernels have old numbers and many newer fixes. */
TEST(old_kernel_gets_a_trial, .variants = 2)
{
	MUST(personality(UNAME26) >= 0);
	forgets_changes = _i;
	MUST_BE(caches(FI_EP_MSG), !forgets_changes);
	MUST_CONTAIN(messages(), forgets_changes ? "a trial did not find" :
						   "[cache-fallback]");
}

static int subscriptions;

static int their_start(struct fid_mem_monitor *monitor)
{
	return 0;
}

static void their_stop(struct fid_mem_monitor *monitor)
{
}

static int their_subscribe(struct fid_mem_monitor *monitor, const void *addr,
			   size_t len)
{
	subscriptions++;
	return 0;
}

static void their_unsubscribe(struct fid_mem_monitor *monitor, const void *addr,
			      size_t len)
{
}

static bool their_valid(struct fid_mem_monitor *monitor, const void *addr,
			size_t len)
{
	return true;
}

TEST(monitor_of_another_library_is_left_alone)
{
	static struct fi_ops_mem_monitor ops = {
		sizeof(ops),	 their_start,	    their_stop,
		their_subscribe, their_unsubscribe, their_valid};
	static struct fid_mem_monitor theirs = {{FI_CLASS_MEM_MONITOR}, &ops};
	struct fi_info *info;

	OK(fi_getinfo(TEST_API, NULL, NULL, 0, NULL, &info));
	OK(fi_import(TEST_API, "mr_cache", NULL, 0, 0, &theirs.fid, NULL));
	MUST(caches(FI_EP_MSG));
	MUST(subscriptions > 0);
	ck_assert_str_eq(messages(), "");
}

TEST(only_watched_memory_is_cached)
{
	struct node node = {FI_EP_MSG};
	char *buf = map(4 * BLOCK, MAP_PRIVATE);
	int fds[2];

	node_open(&node);
	MUST(!reuses_keys(&node, map(BLOCK, MAP_SHARED)));
	MUST(reuses_keys(&node, buf + BLOCK));

	/* Being watched changes nothing for the program. */
	OK(pipe(fds));
	MUST_BE(write(fds[1], "x", 1), 1);
	MUST_BE(read(fds[0], buf, 1), 1);
	MUST(mremap(buf, 4 * BLOCK, 64 * MIB, MREMAP_MAYMOVE) != MAP_FAILED);
}

static struct node shared;
static fi_addr_t self;
static pthread_mutex_t wire = PTHREAD_MUTEX_INITIALIZER;
static long rounds;

/* The adapter must see what the processor wrote. */
static void check_through_adapter(unsigned char *buf, uint64_t seed)
{
	struct fid_mr *mr;

	fill(buf, BLOCK, seed);
	mr = node_register(&shared, buf, BLOCK);
	pthread_mutex_lock(&wire);
	OK(SETTLED(&shared,
		   fi_read(shared.ep, shared.buf, BLOCK, shared.desc, self,
			   (uintptr_t) buf, fi_mr_key(mr), NULL)));
	await_successes(&shared, 1);
	verify(shared.buf, BLOCK, seed);
	pthread_mutex_unlock(&wire);
	OK(fi_close(&mr->fid));
}

static void churn_mappings(uint64_t seed, unsigned way)
{
	unsigned char *buf = map(BLOCK, MAP_PRIVATE), *other;

	check_through_adapter(buf, seed);
	if (way == 1) {
		OK(madvise(buf, BLOCK, MADV_DONTNEED));
	} else if (way == 2) {
		other = map(BLOCK, MAP_PRIVATE);
		MUST(mremap(other, BLOCK, BLOCK, MREMAP_MAYMOVE | MREMAP_FIXED,
			    buf) == buf);
	} else if (way == 3) {
		other = map(BLOCK, MAP_PRIVATE);
		buf = mremap(buf, BLOCK, BLOCK, MREMAP_MAYMOVE | MREMAP_FIXED,
			     other);
	}
	if (way)
		check_through_adapter(buf, seed + 1);
	OK(munmap(buf, BLOCK));
}

/* malloc trims at once: with brk in the first thread, and madvise in the
 * others. */
static void churn_heap(uint64_t seed)
{
	unsigned char *buf = malloc(32 * BLOCK);

	check_through_adapter(buf + 30 * BLOCK, seed);
	free(buf);
}

static void *churn(void *arg)
{
	uint64_t state = *(int *) arg + 1;
	unsigned way;
	long round;

	for (round = 0; round < rounds / WORKERS; round++) {
		way = next_random(&state) % 5;
		if (way == 4)
			churn_heap(next_random(&state));
		else
			churn_mappings(next_random(&state), way);
	}
	return NULL;
}

TEST(racing_threads_see_no_stale_byte)
{
	static int numbers[WORKERS] = {0, 1, 2, 3};
	const char *asked = getenv("TEST_ROUNDS");
	pthread_t threads[WORKERS];
	int i;

	rounds = asked ? strtol(asked, NULL, 10) : 2000;
	MUST(mallopt(M_TRIM_THRESHOLD, 0) && mallopt(M_TOP_PAD, 0) &&
	     mallopt(M_MMAP_THRESHOLD, 64 * BLOCK));
	shared = (struct node){FI_EP_RDM, .threading = FI_THREAD_SAFE,
			       .port = unused_port()};
	node_open(&shared);
	self = node_insert(&shared, shared.port);
	MUST(reuses_keys(&shared, map(BLOCK, MAP_PRIVATE)));

	for (i = 1; i < WORKERS; i++)
		OK(pthread_create(&threads[i], NULL, churn, &numbers[i]));
	churn(&numbers[0]);
	for (i = 1; i < WORKERS; i++)
		OK(pthread_join(threads[i], NULL));
}
