/* SPDX-License-Identifier: BSD-2-Clause */
/* File access that cannot block or kill the process we run in. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "resil_host.h"

static ssize_t read_all(int fd, char *buf, size_t size)
{
	size_t len = 0;
	struct stat st;
	ssize_t ret;

	if (fstat(fd, &st))
		return -errno;
	if (S_ISFIFO(st.st_mode))
		return -ESPIPE;

	while ((ret = read(fd, buf + len, size - len))) {
		if (ret < 0 && errno != EINTR)
			return -errno;
		len += (size_t) RESIL_MAX(ret, 0);
		if (len == size)
			return -EFBIG;
	}
	buf[len] = '\0';
	return (ssize_t) len;
}

ssize_t resil_read_file(const char *path, char *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t ret;

	if (fd < 0)
		return -errno;
	ret = read_all(fd, buf, size);
	close(fd);
	return ret;
}

/* Takes back a signal that our write raised, but not one that was waiting. */
static void discard_signal(int signo, const sigset_t *pending_before)
{
	static const struct timespec at_once;
	sigset_t only;

	if (sigismember(pending_before, signo))
		return;
	sigemptyset(&only);
	sigaddset(&only, signo);
	(void) sigtimedwait(&only, NULL, &at_once);
}

int resil_write_quietly(int fd, const char *buf, size_t len)
{
	sigset_t fatal, before, pending;
	ssize_t written;
	int ret = 0;

	sigemptyset(&fatal);
	sigaddset(&fatal, SIGPIPE);
	sigaddset(&fatal, SIGXFSZ);
	ret = pthread_sigmask(SIG_BLOCK, &fatal, &before);
	if (ret)
		return -ret;
	if (sigpending(&pending))
		sigemptyset(&pending);

	while (len && !ret) {
		written = write(fd, buf, len);
		if (written > 0) {
			buf += written;
			len -= (size_t) written;
		} else if (!written || errno != EINTR) {
			ret = written ? -errno : -EIO;
		}
	}

	if (ret == -EPIPE || ret == -EFBIG)
		discard_signal(ret == -EPIPE ? SIGPIPE : SIGXFSZ, &pending);
	(void) pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ret;
}

int resil_find_fd(bool (*test)(int fd, const void *arg), const void *arg)
{
	DIR *dir = opendir("/proc/self/fd");
	struct dirent *entry;
	int fd, found = -1;

	if (!dir)
		return -1;
	while (found < 0 && (entry = readdir(dir))) {
		fd = (int) strtol(entry->d_name, NULL, 10);
		if (entry->d_name[0] != '.' && test(fd, arg))
			found = fd;
	}
	closedir(dir);
	return found;
}
