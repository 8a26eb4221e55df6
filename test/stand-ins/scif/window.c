/* SPDX-License-Identifier: BSD-2-Clause */
/* Registered windows: each end lists its own in the link, for both to read. */
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "device.h"

#define MPSS3_LOWEST_OFFSET (INT64_C(1) << 62)
#define MAINLINE_OFFSET_END (INT64_MAX - SCIF_PAGE + 1)

static size_t pinned;

static bool is_live(const struct window *window)
{
	return window->registered || window->mappers;
}

static int64_t end_of(const struct extent *extent)
{
	return extent->offset + (int64_t) extent->length;
}

/* Returns the slot of a window that overlaps the range, or -ENXIO. */
static int find(struct side *side, int64_t offset, uint64_t length,
		struct extent *extent, unsigned int *serial)
{
	for (int slot = 0; slot < side->slots_used; slot++) {
		struct window *window = &side->windows[slot];

		*serial = window->serial;
		*extent = window->extent;
		atomic_thread_fence(memory_order_acquire);
		if (!*serial || !is_live(window) || window->serial != *serial)
			continue;
		if (offset < end_of(extent) &&
		    (extent->offset <= offset ||
		     (uint64_t) extent->offset - offset < length))
			return slot;
	}
	return -ENXIO;
}

static void view_release(struct view *view)
{
	if (!view->base)
		return;
	shmdt(view->base);
	pinned -= view->charged;
	*view = (struct view){0};
}

static int view_attach(struct view *view, int segment, unsigned int serial)
{
	if (view->serial == serial)
		return 0;
	view_release(view);
	view->base = segment_attach(segment);
	if (!view->base)
		return -ENOMEM;
	view->serial = serial;
	return 0;
}

/* Gives as much of the range as lies in the window where it starts. */
int window_span(struct endpoint *ep, enum owner owner, int64_t offset,
		uint64_t length, int protection, struct span *span)
{
	struct extent extent;
	unsigned int serial;
	int slot = find(ep->sides[owner], offset, 1, &extent, &serial);

	if (slot < 0)
		return slot;
	if (protection & ~extent.protection)
		return -EPERM;
	/* The segment goes with its owner, a moment before the socket does. */
	if (view_attach(&ep->views[owner][slot], extent.pages.segment, serial))
		return errno == ENOMEM ? -ENOMEM : -ECONNRESET;

	span->window = &ep->sides[owner]->windows[slot];
	span->pages = extent.pages;
	span->pages.start += offset - extent.offset;
	span->address = ep->views[owner][slot].base + span->pages.start;
	span->length = MIN(length, (uint64_t) (end_of(&extent) - offset));
	return 0;
}

int window_check(struct endpoint *ep, enum owner owner, int64_t offset,
		 uint64_t length, int protection)
{
	struct span span;

	for (; length; length -= span.length, offset += (int64_t) span.length) {
		int ret = window_span(ep, owner, offset, length, protection,
				      &span);

		if (ret)
			return ret;
	}
	return 0;
}

static int64_t free_offset(struct endpoint *ep, uint64_t length)
{
	int64_t offset = is_mainline(ep) ?
				 MAINLINE_OFFSET_END - (int64_t) length :
				 MPSS3_LOWEST_OFFSET;
	struct extent taken;
	unsigned int serial;

	while (find(ep->sides[OURS], offset, length, &taken, &serial) >= 0)
		offset = is_mainline(ep) ? taken.offset - (int64_t) length :
					   end_of(&taken);
	return offset;
}

static bool exceeds_memlock(const struct endpoint *ep, size_t length)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	       pinned + length > limit.rlim_cur &&
	       memlock_is_enforced(&ep->settings);
}

static int publish(struct endpoint *ep, const struct extent *extent)
{
	struct side *side = ep->sides[OURS];
	struct window *window;
	unsigned int serial;
	int slot = 0;

	while (slot < MAX_WINDOWS && is_live(&side->windows[slot]))
		slot++;
	if (slot == MAX_WINDOWS)
		return -ENOMEM;
	window = &side->windows[slot];
	serial = window->serial + 1;
	if (view_attach(&ep->views[OURS][slot], extent->pages.segment, serial))
		return -ENOMEM;
	ep->views[OURS][slot].charged = extent->length;
	pinned += extent->length;

	window->serial = 0;
	window->extent = *extent;
	window->serial = serial;
	window->registered = true;
	if (slot == side->slots_used)
		side->slots_used++;
	return 0;
}

static bool is_valid(const struct register_arg *arg)
{
	if (!arg->length ||
	    ((uintptr_t) arg->address | arg->length) % SCIF_PAGE)
		return false;
	if (arg->protection & ~(WINDOW_READ | WINDOW_WRITE) ||
	    arg->flags & ~WINDOW_FIXED)
		return false;
	return !arg->flags ||
	       (arg->offset >= 0 && !(arg->offset % SCIF_PAGE) &&
		arg->length <= (uint64_t) (INT64_MAX - arg->offset));
}

int window_register(struct endpoint *ep, struct register_arg *arg)
{
	struct extent extent;
	unsigned int serial;
	int ret;

	if (!is_valid(arg))
		return -EINVAL;
	wait_out_stall(ep);
	ret = check_connected(ep);
	if (ret)
		return ret;

	if (arg->flags && find(ep->sides[OURS], arg->offset, arg->length,
			       &extent, &serial) >= 0) {
		if (!is_mainline(ep))
			return -EADDRINUSE;
		arg->placed = extent.offset;
		return 0;
	}
	if (exceeds_memlock(ep, arg->length))
		return -ENOMEM;
	ret = pages_share(arg->address, arg->length,
			  arg->protection & WINDOW_WRITE, &extent.pages);
	if (ret)
		return ret;

	extent.offset = arg->flags ? arg->offset : free_offset(ep, arg->length);
	extent.length = arg->length;
	extent.protection = arg->protection;
	ret = publish(ep, &extent);
	if (!ret)
		arg->placed = extent.offset;
	return ret;
}

static int retire(struct endpoint *ep, const struct unregister_arg *arg,
		  bool dry_run)
{
	struct side *side = ep->sides[OURS];
	struct extent extent;
	unsigned int serial;

	for (uint64_t done = 0; done < arg->length;
	     done = end_of(&extent) - arg->offset) {
		int slot = find(side, arg->offset + (int64_t) done, 1, &extent,
				&serial);

		if (slot < 0 ||
		    (uint64_t) (end_of(&extent) - arg->offset) > arg->length)
			return -ENXIO;
		if (!dry_run) {
			side->windows[slot].registered = false;
			view_release(&ep->views[OURS][slot]);
		}
	}
	return 0;
}

int window_unregister(struct endpoint *ep, const struct unregister_arg *arg)
{
	int ret;

	if (!arg->length || (arg->offset | arg->length) % SCIF_PAGE)
		return -EINVAL;
	ret = check_connected(ep);
	if (!ret)
		ret = retire(ep, arg, true);
	if (ret)
		return ret;
	dma_drain(ep);
	return retire(ep, arg, false);
}

void windows_release(struct endpoint *ep)
{
	for (int slot = 0; slot < MAX_WINDOWS; slot++) {
		view_release(&ep->views[OURS][slot]);
		view_release(&ep->views[THEIRS][slot]);
	}
}
