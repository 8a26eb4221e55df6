/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether /dev/shm has room for the ranks of one node. */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>

#include "node.h"

#define FOLDER "/dev/shm"
/* Twice what a container gets by default. */
#define LEAST_ROOM ((uint64_t) 128 << 20)
/* The segment of a rank of Open MPI 4. */
#define ROOM_PER_CPU ((uint64_t) 4 << 20)
/* With less than one part in this many free, it is nearly full. */
#define LEAST_SHARE 20

static uint64_t room_needed(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return LEAST_ROOM;
	return RESIL_MAX(LEAST_ROOM,
			 (uint64_t) CPU_COUNT(&cpus) * ROOM_PER_CPU);
}

static void describe_room(const struct statvfs *fs,
			  struct resil_finding *finding)
{
	uint64_t size = (uint64_t) fs->f_blocks * fs->f_frsize;
	uint64_t room = (uint64_t) fs->f_bavail * fs->f_frsize,
		 need = room_needed();

	/* A tmpfs without a limit shows 0. */
	if (!size || (room >= need && room >= size / LEAST_SHARE))
		return;
	resil_text_add(&finding->text, FOLDER " has only ");
	if (size >= need) {
		resil_text_bytes(&finding->text, room);
		resil_text_add(&finding->text, " free of ");
		resil_text_add(
			&finding->fix,
			"remove what \"du -sh " FOLDER
			"/*\" shows to be left over, or remount it larger");
	}
	resil_text_bytes(&finding->text, size);
	resil_text_add(&finding->text,
		       "; an MPI job that fills it ends with a bus error");
}

bool node_shm_is_short(struct resil_finding *finding)
{
	struct statvfs fs;

	finding->cause = RESIL_SHM_SMALL;
	if (statvfs(FOLDER, &fs)) {
		resil_text_add(&finding->text, FOLDER ": %s", strerror(errno));
		resil_text_add(&finding->fix, "mount a tmpfs there");
	} else if (fs.f_flag & ST_RDONLY) {
		resil_text_add(&finding->text, FOLDER " is read-only");
		resil_text_add(&finding->fix, "mount a writable tmpfs there");
	} else if (fs.f_files && !fs.f_favail) {
		resil_text_add(&finding->text,
			       FOLDER " has no room for another file");
		resil_text_add(&finding->fix,
			       "remove files that are left over, or remount it "
			       "with a larger nr_inodes");
	} else {
		describe_room(&fs, finding);
	}
	return finding->text.len;
}
