ACLOCAL_AMFLAGS = -I config

AM_CPPFLAGS = -D_GNU_SOURCE -DRESIL_SYSCONFDIR='"$(sysconfdir)"' \
	-DRESIL_GNI_ALT='"$(libdir)/resil/libgnix-fi.so"' \
	-I$(srcdir)/include $(FABRIC_CFLAGS) $(RDMACM_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wshadow -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(WERROR)

rdmaincludedir = $(includedir)/rdma
rdmainclude_HEADERS = include/rdma/fi_ext_resil.h

# What makes no fabric calls, for the provider, its tools and the unit tests.
noinst_LTLIBRARIES = libpolicy.la
libpolicy_la_SOURCES = \
	include/resil.h \
	include/resil_backoff.h \
	include/resil_cause.h \
	include/resil_choice.h \
	include/resil_course.h \
	include/resil_host.h \
	include/resil_inventory.h \
	include/resil_limits.h \
	include/resil_memlock.h \
	include/resil_path_name.h \
	include/resil_pin.h \
	include/resil_port.h \
	include/resil_report.h \
	include/resil_resume.h \
	include/resil_scif.h \
	include/resil_settings.h \
	include/resil_silence.h \
	include/resil_text.h \
	prov/host/cards.c \
	prov/host/clock.c \
	prov/host/config.c \
	prov/host/file.c \
	prov/host/hardware.c \
	prov/host/hca_ports.c \
	prov/host/inventory.c \
	prov/host/job.c \
	prov/host/limits.c \
	prov/host/route.c \
	prov/host/rxm_shape.c \
	prov/host/sysfs.c \
	prov/host/sysfs.h \
	prov/host/thread.c \
	prov/policy/backoff.c \
	prov/policy/causes.c \
	prov/policy/choice.c \
	prov/policy/course.c \
	prov/policy/ip.c \
	prov/policy/limit_fix.c \
	prov/policy/memlock.c \
	prov/policy/path_name.c \
	prov/policy/pin.c \
	prov/policy/port.c \
	prov/policy/rails.c \
	prov/policy/resume.c \
	prov/policy/scif_name.c \
	prov/policy/settings.c \
	prov/policy/settings_table.c \
	prov/policy/silence.c \
	prov/policy/site_file.c \
	prov/policy/span.c \
	prov/policy/text.c \
	prov/policy/values.c \
	prov/report/events.c \
	prov/report/history.c \
	prov/report/message.c \
	prov/report/report.c \
	prov/report/report.h

libpolicy_la_LIBADD = $(RDMACM_LIBS)

lib_LTLIBRARIES = libresil.la
libresil_la_SOURCES = \
	include/resil_abi.h \
	include/resil_backend.h \
	include/resil_cache.h \
	include/resil_fit.h \
	include/resil_info.h \
	include/resil_link.h \
	include/resil_module.h \
	include/resil_paths.h \
	include/resil_tap.h \
	include/resil_xfer.h \
	prov/cache/fallback.c \
	prov/cache/kernel.c \
	prov/cache/mappings.c \
	prov/cache/monitor.c \
	prov/cache/monitor.h \
	prov/common/abi.c \
	prov/common/addr.c \
	prov/common/backend.c \
	prov/common/fork.c \
	prov/common/info.c \
	prov/common/linked.c \
	prov/common/mr.c \
	prov/common/provider_path.h \
	prov/common/tap.c \
	prov/common/trial.c \
	prov/common/version.c \
	prov/fit/budget.c \
	prov/fit/conn.c \
	prov/fit/fit.h \
	prov/fit/pieces.c \
	prov/fit/preflight.c \
	prov/fit/region.c \
	prov/fit/slots.c \
	prov/fit/xfer.c \
	prov/front/domain.c \
	prov/front/fabric.c \
	prov/front/front.h \
	prov/front/getinfo.c \
	prov/front/native_ep.c \
	prov/front/pinned.c \
	prov/front/ports.c \
	prov/front/provider.c \
	prov/front/query.h \
	prov/front/rxm_av.c \
	prov/front/rxm_cq.c \
	prov/front/rxm_ep.c \
	prov/front/stacks.c \
	prov/front/starving.c \
	prov/front/unlisted.c \
	prov/front/unmet.c \
	prov/gni/gni_cache.c \
	prov/gni/gni_cache.h \
	prov/gni/gni_ext.h \
	prov/gni/kdreg.c \
	prov/link/cq.c \
	prov/link/cq_backlog.c \
	prov/link/cq_read.c \
	prov/link/cq_shard.c \
	prov/link/dial.c \
	prov/link/dial.h \
	prov/link/domain.c \
	prov/link/drain.c \
	prov/link/early_recv.c \
	prov/link/ep.c \
	prov/link/ep_cm.c \
	prov/link/ep_options.c \
	prov/link/eq.c \
	prov/link/eq_events.c \
	prov/link/fabric.c \
	prov/link/flow_ctrl.c \
	prov/link/flow_ctrl.h \
	prov/link/forward.c \
	prov/link/gate.c \
	prov/link/link.h \
	prov/link/loss.c \
	prov/link/loss.h \
	prov/link/module.c \
	prov/link/mr.c \
	prov/link/overflow.c \
	prov/link/peer.c \
	prov/link/peer.h \
	prov/link/pep.c \
	prov/link/poll.c \
	prov/link/provider.c \
	prov/link/replay.c \
	prov/link/replay.h \
	prov/link/rxm_conn.c \
	prov/link/rxm_conn.h \
	prov/link/rxm_dead_xfer.c \
	prov/link/rxm_inbound.c \
	prov/link/rxm_requests.c \
	prov/link/rxm_segments.c \
	prov/link/rxm_send.c \
	prov/link/rxm_sift.c \
	prov/link/rxm_wind_down.c \
	prov/link/rxm_wire.c \
	prov/link/rxm_wire.h \
	prov/link/rxm_xfer.c \
	prov/link/shortage.c \
	prov/link/shortage.h \
	prov/link/verdict.c \
	prov/link/wait.c \
	prov/link/watch.c \
	prov/link/xfer.c \
	prov/link/xfer.h \
	prov/paths/announce.c \
	prov/paths/bell.c \
	prov/paths/book.c \
	prov/paths/conn.c \
	prov/paths/cq.c \
	prov/paths/domain.c \
	prov/paths/eq.c \
	prov/paths/fabric.c \
	prov/paths/greet.c \
	prov/paths/info.c \
	prov/paths/keeper.c \
	prov/paths/lane.c \
	prov/paths/leg.c \
	prov/paths/listen.c \
	prov/paths/lock.c \
	prov/paths/lock.h \
	prov/paths/mr.c \
	prov/paths/paths.h \
	prov/paths/pick.c \
	prov/paths/queue.c \
	prov/paths/receive.c \
	prov/paths/rma.c \
	prov/paths/send.c \
	prov/paths/steer.c \
	prov/paths/store.c \
	prov/paths/watch.c \
	prov/scif/budget.c \
	prov/scif/conn.c \
	prov/scif/conn.h \
	prov/scif/cq.c \
	prov/scif/domain.c \
	prov/scif/driver.c \
	prov/scif/driver.h \
	prov/scif/ep.c \
	prov/scif/ep_cm.c \
	prov/scif/eq.c \
	prov/scif/fabric.c \
	prov/scif/handshake.c \
	prov/scif/hang_up.c \
	prov/scif/info.c \
	prov/scif/listener.c \
	prov/scif/mr.c \
	prov/scif/op.c \
	prov/scif/pane.c \
	prov/scif/pep.c \
	prov/scif/pin_trial.c \
	prov/scif/receive.c \
	prov/scif/request.c \
	prov/scif/scif.h \
	prov/scif/send.c \
	prov/scif/transport.c \
	prov/scif/watch.c \
	prov/scif/window.c \
	prov/scif/wire.c \
	prov/scif/wire.h \
	prov/scif/xfer.c \
	prov/tcp/liveness.c \
	prov/tcp/probe.c \
	prov/tcp/tcp.h \
	prov/tcp/socket.c \
	prov/verbs/probe.h \
	prov/verbs/query.c \
	prov/verbs/query.h \
	prov/verbs/transport.c
if HAVE_RDMACM
libresil_la_SOURCES += prov/verbs/probe.c
endif
libresil_la_LIBADD = libpolicy.la $(FABRIC_LIBS) $(RDMACM_LIBS)
# Never unloaded, because it may have registered a function to run at exit.
libresil_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete

# libfabric loads every "*-fi.so" in its folder.  Each finds the library beside
# itself in the build tree, or one level up wherever an install is moved to.
moduledir = $(libdir)/libfabric
module_LTLIBRARIES = libresil-fi.la libofi_resil-fi.la
# The library is named behind libtool's back, which would put its absolute path
# first, and so tie a copy of an install to the original.
MODULE_LDFLAGS = -module -avoid-version -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' \
	-Wl,.libs/libresil.so
libresil_fi_la_SOURCES = prov/link/module.c
libresil_fi_la_DEPENDENCIES = libresil.la
libresil_fi_la_LDFLAGS = $(MODULE_LDFLAGS)
libofi_resil_fi_la_SOURCES = prov/front/module.c
libofi_resil_fi_la_DEPENDENCIES = libresil.la
libofi_resil_fi_la_LDFLAGS = $(MODULE_LDFLAGS)

# libtool's archives hold absolute paths, which a move would make wrong.
# Without them it cannot uninstall, so that is done here.
install-data-hook:
	cd '$(DESTDIR)$(libdir)' && rm -f $(lib_LTLIBRARIES)
	cd '$(DESTDIR)$(moduledir)' && rm -f $(module_LTLIBRARIES)

uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)'/libresil.so '$(DESTDIR)$(libdir)'/libresil.so.0*
	for name in $(module_LTLIBRARIES:.la=.so); do \
		rm -f '$(DESTDIR)$(moduledir)'/$$name || exit; \
	done
	test ! -d '$(DESTDIR)$(modulefiledir)' || \
		rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(modulefiledir)'

noinst_PROGRAMS = man/tables
man_tables_SOURCES = man/tables.c
man_tables_LDADD = libpolicy.la

dist_man_MANS = man/fi_resil.1
man_MANS = man/fi_resil.7
man/fi_resil.7: $(srcdir)/man/fi_resil.7.in man/tables$(EXEEXT)
	$(AM_V_GEN)man/tables <$(srcdir)/man/fi_resil.7.in >$@.tmp && mv $@.tmp $@

CLEANFILES = $(man_MANS)
EXTRA_DIST = README.md autogen.sh docs man/fi_resil.7.in

include contrib/Makefile.include
include util/Makefile.include
include test/Makefile.include
