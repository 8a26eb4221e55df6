ACLOCAL_AMFLAGS = -I config

AM_CPPFLAGS = -D_GNU_SOURCE -DRESIL_SYSCONFDIR='"$(sysconfdir)"' \
	-DRESIL_GNI_ALT='"$(libdir)/resil/libgnix-fi.so"' \
	$(ASSERT_FLAGS) -I$(srcdir)/include $(FABRIC_CFLAGS) $(RDMACM_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wshadow -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(WERROR)

rdmaincludedir = $(includedir)/rdma
rdmainclude_HEADERS = include/rdma/fi_ext_resil.h

# What makes no fabric calls, for the provider, its tools and the unit tests.
noinst_LTLIBRARIES = libpolicy.la
libpolicy_la_SOURCES = \
	include/resil.h \
	include/resil_absence.h \
	include/resil_backoff.h \
	include/resil_cause.h \
	include/resil_choice.h \
	include/resil_course.h \
	include/resil_gauge.h \
	include/resil_health.h \
	include/resil_host.h \
	include/resil_inventory.h \
	include/resil_limits.h \
	include/resil_list.h \
	include/resil_lock.h \
	include/resil_match.h \
	include/resil_memlock.h \
	include/resil_path_name.h \
	include/resil_pin.h \
	include/resil_port.h \
	include/resil_report.h \
	include/resil_resume.h \
	include/resil_scif.h \
	include/resil_settings.h \
	include/resil_silence.h \
	include/resil_stall.h \
	include/resil_status.h \
	include/resil_steering.h \
	include/resil_text.h \
	include/resil_wire.h \
	prov/host/cards.c \
	prov/host/clock.c \
	prov/host/config.c \
	prov/host/file.c \
	prov/host/gauge.c \
	prov/host/hardware.c \
	prov/host/hca_ports.c \
	prov/host/inventory.c \
	prov/host/job.c \
	prov/host/lock.c \
	prov/host/pin_shape.c \
	prov/host/route.c \
	prov/host/rxm_settings.c \
	prov/host/sysfs.c \
	prov/host/sysfs.h \
	prov/host/thread.c \
	prov/policy/absence.c \
	prov/policy/backoff.c \
	prov/policy/causes.c \
	prov/policy/choice.c \
	prov/policy/course.c \
	prov/policy/health.c \
	prov/policy/ip.c \
	prov/policy/limit_fix.c \
	prov/policy/match.c \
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
	prov/policy/stall.c \
	prov/policy/steering.c \
	prov/policy/text.c \
	prov/policy/values.c \
	prov/report/delivery.c \
	prov/report/events.c \
	prov/report/history.c \
	prov/report/limits.c \
	prov/report/message.c \
	prov/report/report.c \
	prov/report/report.h \
	prov/report/settings.c \
	prov/report/status.c \
	prov/wire/atomic.c \
	prov/wire/cm.c \
	prov/wire/packet.c
libpolicy_la_LIBADD = $(RDMACM_LIBS)

lib_LTLIBRARIES = libresil.la
libresil_la_SOURCES = \
	include/resil_abi.h \
	include/resil_backend.h \
	include/resil_cache.h \
	include/resil_gni.h \
	include/resil_info.h \
	include/resil_log.h \
	include/resil_mem.h \
	include/resil_module.h \
	include/resil_msg.h \
	include/resil_rdm.h \
	include/resil_roce.h \
	include/resil_tap.h \
	include/resil_use.h \
	include/resil_wait.h \
	include/resil_wrapper.h \
	include/resil_xfer.h \
	prov/front/domain.c \
	prov/front/fabric.c \
	prov/front/front.h \
	prov/front/getinfo.c \
	prov/front/hook.c \
	prov/front/native_ep.c \
	prov/front/pinned.c \
	prov/front/ports.c \
	prov/front/provider.c \
	prov/front/query.h \
	prov/front/rxm.c \
	prov/front/stacks.c \
	prov/front/unlisted.c \
	prov/front/unmet.c \
	prov/mem/budget.c \
	prov/mem/cache.c \
	prov/mem/copier.c \
	prov/mem/kernel.c \
	prov/mem/mappings.c \
	prov/mem/monitor.c \
	prov/mem/monitor.h \
	prov/mem/pool.c \
	prov/mem/preflight.c \
	prov/msg/cq.c \
	prov/msg/cq_backlog.c \
	prov/msg/cq_read.c \
	prov/msg/cq_shard.c \
	prov/msg/diagnosis.c \
	prov/msg/diagnosis.h \
	prov/msg/diagnosis_local.c \
	prov/msg/dial.c \
	prov/msg/dial.h \
	prov/msg/domain.c \
	prov/msg/drain.c \
	prov/msg/early_recv.c \
	prov/msg/ep.c \
	prov/msg/ep_cm.c \
	prov/msg/ep_options.c \
	prov/msg/eq.c \
	prov/msg/eq_events.c \
	prov/msg/fabric.c \
	prov/msg/flow_ctrl.c \
	prov/msg/flow_ctrl.h \
	prov/msg/gate.c \
	prov/msg/knock.c \
	prov/msg/loss.c \
	prov/msg/loss.h \
	prov/msg/mr.c \
	prov/msg/msg.h \
	prov/msg/overflow.c \
	prov/msg/peer.c \
	prov/msg/peer.h \
	prov/msg/pep.c \
	prov/msg/poll.c \
	prov/msg/provider.c \
	prov/msg/replay.c \
	prov/msg/replay.h \
	prov/msg/shortage.c \
	prov/msg/shortage.h \
	prov/msg/verdict.c \
	prov/msg/wait.c \
	prov/msg/watch.c \
	prov/msg/xfer.c \
	prov/msg/xfer.h \
	prov/ofi/abi.c \
	prov/ofi/addr.c \
	prov/ofi/info.c \
	prov/ofi/linked.c \
	prov/ofi/log.c \
	prov/ofi/mr.c \
	prov/ofi/nic.c \
	prov/ofi/params.c \
	prov/ofi/provider_path.h \
	prov/ofi/tap.c \
	prov/ofi/version.c \
	prov/ofi/wait.c \
	prov/ofi/wrapper.c \
	prov/rdm/accept.c \
	prov/rdm/atomic.c \
	prov/rdm/atomic_target.c \
	prov/rdm/av.c \
	prov/rdm/av.h \
	prov/rdm/av_names.c \
	prov/rdm/buffers.c \
	prov/rdm/cm.c \
	prov/rdm/cm.h \
	prov/rdm/cntr.c \
	prov/rdm/conn.c \
	prov/rdm/conn.h \
	prov/rdm/cq.c \
	prov/rdm/cq.h \
	prov/rdm/domain.c \
	prov/rdm/domain.h \
	prov/rdm/ep.c \
	prov/rdm/ep.h \
	prov/rdm/exit.c \
	prov/rdm/failover.c \
	prov/rdm/health.c \
	prov/rdm/health.h \
	prov/rdm/health_hca.c \
	prov/rdm/health_load.c \
	prov/rdm/health_meter.c \
	prov/rdm/health_record.h \
	prov/rdm/health_socket.c \
	prov/rdm/health_warn.c \
	prov/rdm/inbound.c \
	prov/rdm/leave.c \
	prov/rdm/ledger.c \
	prov/rdm/ledger.h \
	prov/rdm/listener.c \
	prov/rdm/liveness.c \
	prov/rdm/loss.c \
	prov/rdm/message.c \
	prov/rdm/message.h \
	prov/rdm/move.c \
	prov/rdm/move.h \
	prov/rdm/mr.c \
	prov/rdm/mr.h \
	prov/rdm/op.c \
	prov/rdm/op.h \
	prov/rdm/peer.c \
	prov/rdm/peer.h \
	prov/rdm/poll.c \
	prov/rdm/port.c \
	prov/rdm/progress.c \
	prov/rdm/reap.c \
	prov/rdm/recv.c \
	prov/rdm/replay.c \
	prov/rdm/resume.c \
	prov/rdm/rma.c \
	prov/rdm/rndv.c \
	prov/rdm/routes.c \
	prov/rdm/send.c \
	prov/rdm/shape.c \
	prov/rdm/slab.c \
	prov/rdm/slab.h \
	prov/rdm/soft_rma.c \
	prov/rdm/stall.c \
	prov/rdm/standby.c \
	prov/rdm/survey.c \
	prov/rdm/thread.c \
	prov/rdm/transmit.c \
	prov/rdm/trial.c \
	prov/rdm/vector.c \
	prov/rdm/watch.h \
	prov/rdm/waiter.c \
	prov/rdm/waiter.h \
	prov/report/use.c \
	prov/transport/backend.c \
	prov/transport/fork.c \
	prov/transport/gni/gni_cache.c \
	prov/transport/gni/gni_cache.h \
	prov/transport/gni/gni_ext.h \
	prov/transport/gni/kdreg.c \
	prov/transport/scif/budget.c \
	prov/transport/scif/conn.c \
	prov/transport/scif/conn.h \
	prov/transport/scif/cq.c \
	prov/transport/scif/domain.c \
	prov/transport/scif/driver.c \
	prov/transport/scif/driver.h \
	prov/transport/scif/ep.c \
	prov/transport/scif/ep_cm.c \
	prov/transport/scif/eq.c \
	prov/transport/scif/fabric.c \
	prov/transport/scif/handshake.c \
	prov/transport/scif/hang_up.c \
	prov/transport/scif/info.c \
	prov/transport/scif/listener.c \
	prov/transport/scif/mr.c \
	prov/transport/scif/op.c \
	prov/transport/scif/pane.c \
	prov/transport/scif/pep.c \
	prov/transport/scif/pin_trial.c \
	prov/transport/scif/receive.c \
	prov/transport/scif/request.c \
	prov/transport/scif/scif.h \
	prov/transport/scif/send.c \
	prov/transport/scif/transport.c \
	prov/transport/scif/watch.c \
	prov/transport/scif/window.c \
	prov/transport/scif/wire.c \
	prov/transport/scif/wire.h \
	prov/transport/scif/xfer.c \
	prov/transport/mtu.c \
	prov/transport/tcp/liveness.c \
	prov/transport/tcp/mtu.c \
	prov/transport/tcp/probe.c \
	prov/transport/tcp/sample.c \
	prov/transport/tcp/socket.c \
	prov/transport/tcp/tcp.h \
	prov/transport/trial.c \
	prov/transport/verbs/probe.h \
	prov/transport/verbs/query.c \
	prov/transport/verbs/query.h \
	prov/transport/verbs/transport.c
if HAVE_RDMACM
libresil_la_SOURCES += prov/transport/verbs/probe.c
endif
libresil_la_LIBADD = libpolicy.la $(FABRIC_LIBS) $(RDMACM_LIBS)
# Never unloaded, because it may have registered a function to run at exit.
libresil_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete

# libfabric loads every "*-fi.so" in its folder.  Each finds the library beside
# itself in the build tree, or one level up wherever an install is moved to.
moduledir = $(libdir)/libfabric
module_LTLIBRARIES = libresil-fi.la libofi_resil-fi.la libofi_hook_resil-fi.la
# The library is named behind libtool's back, which would put its absolute path
# first, and so tie a copy of an install to the original.
MODULE_LDFLAGS = -module -avoid-version -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' \
	-Wl,.libs/libresil.so
libresil_fi_la_SOURCES = prov/msg/module.c
libresil_fi_la_DEPENDENCIES = libresil.la
libresil_fi_la_LDFLAGS = $(MODULE_LDFLAGS)
libofi_resil_fi_la_SOURCES = prov/front/module.c
libofi_resil_fi_la_DEPENDENCIES = libresil.la
libofi_resil_fi_la_LDFLAGS = $(MODULE_LDFLAGS)
libofi_hook_resil_fi_la_SOURCES = prov/front/hook_module.c
libofi_hook_resil_fi_la_DEPENDENCIES = libresil.la
libofi_hook_resil_fi_la_LDFLAGS = $(MODULE_LDFLAGS)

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
