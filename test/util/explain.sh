#!/bin/bash
# fi_resil explain, on causes, error numbers and logs.
# shellcheck source=test/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# jq -e alone would pass an empty file.
holds() {
	[ "$(jq "$@")" = true ] || die "not true: $*"
}

# explain STATUS ARGUMENT...
explain() {
	local status=0
	timeout 20 "$BUILD/fi_resil" explain "${@:2}" >out 2>out.err || status=$?
	((status == $1)) || die "status $status, not $1"
}

# blames CERTAINTY CAUSE: the log on standard input has that cause and no other.
blames() {
	explain "$([ "$1" = possible ] && echo 1 || echo 2)" --json
	[ "$(jq -r '[.causes[] | .certainty, .cause] | join(" ")' out)" = "$1 $2" ] || die "not $1 $2"
	holds '.causes[0].confirm | length > 20' out
}

causes() {
	local id
	for id in memlock-low MEMLOCK_LOW '[memlock-low]' ' "memlock-low" '; do
		explain 0 "$id"
		contains out '^error +\[memlock-low\] The limit on locked memory'
		contains out 'confirm: .*ulimit -l'
		contains out 'fix: raise it'
	done
	explain 0 --list --json
	jq -r '.causes[].cause' out >ids
	contains ids '^stale-state$'
	holds 'all(.causes[]; .level == "info" or .confirm)' out
	while read -r id; do
		explain 0 "$id"
		contains out "\[$id\]"
	done <ids
}

errnos() {
	local word
	for word in 111 -111 −111 ECONNREFUSED econnrefused FI_ECONNREFUSED -FI_ECONNREFUSED 'Connection refused'; do
		explain 0 "$word"
		contains out '^ECONNREFUSED \(111\): Connection refused'
		contains out '\[connect-refused\]'
		contains out '\[scif-coi-down\]'
	done
	explain 0 Cannot allocate memory
	contains out '\[memlock-low\]'
	explain 0 -- -16
	contains out '\[kdreg-unusable\]'
	explain 0 --json -265
	holds '.errno == 265 and .name == "FI_ETRUNC"' out
	explain 0 33
	contains out 'no cause that resil knows'
}

libfabric_names() {
	local name
	grep -oP '^(#define)?\s+\KFI_E(?!RRNO)\w+' "$(pkg-config --variable=includedir libfabric)/rdma/fi_errno.h" >names
	(($(wc -l <names) > 50))
	while read -r name; do
		explain 0 --json "$name"
		echo "_Static_assert($name == $(grep -oP '"errno":\K\d+' out), \"$name\");"
	done <names >asserts
	read -ra flags < <(pkg-config --cflags libfabric)
	cc "${flags[@]}" -include rdma/fi_errno.h -fsyntax-only -x c asserts
}

mistakes() {
	local word
	explain 3 memlok-low
	contains out.err 'the nearest cause is memlock-low'
	for word in 0 999 99999999999999999999 EWHAT '' no-such.log --what; do
		explain 3 "$word"
		contains out.err '^usage:'
	done
	explain 2 .
	contains out.err 'cannot read \.: Is a directory'
}

offload() {
	blames likely scif-coi-down <<-'END'
		[SOURCE][0x1f2e][engine.cpp:210][COILOG_LEVEL_ERROR][ConnectToDaemon]: Error: Engine_connect
		FATAL ERROR: No MIC devices found.
	END
	blames likely scif-coi-down <<-'END'
		open("/dev/mic/scif", O_RDWR)           = 7
		ioctl(7, 0xc0087303, 0x7ffc10) = -1 ECONNREFUSED (Connection refused)
	END
	blames possible scif-coi-down <<<'No MIC devices found'
}

locked_memory() {
	blames likely memlock-low <<-'END'
		n1-mic0:UCM:1a2b:3c4d: 210 us(210 us):  ERR ibv_mr sbuf (Cannot allocate memory)
		n1-mic0:UCM:1a2b:3c4d: 305 us(95 us): ucm_create_services: ERR Cannot allocate memory
		=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
	END
	holds '.causes[0].lines == 2 and .aftermath[0].line == 3' out
}

no_route() {
	blames likely connect-unreachable <<-'END'
		DAPL ERR modify_qp_state Network is unreachable
		n1:SCM:77:88: ACCEPT_USR: QPS_RTR ERR Network is unreachable
		4242 Error dat_cr_accept: DAT_INTERNAL_ERROR
	END
}

two_ports() {
	blames likely arp-unsafe <<-'END'
		[n2:mpi_rank_3][ib_cma_event_handler] rdma_cm.c:210: rdma_connect error -1 after 20 attempts
		: Invalid argument (22)
		[n2:mpispawn_1][readline] Unexpected End-Of-File on file descriptor 5. MPI process died?
		[n1:mpispawn_0][report_error] connect() failed: Connection refused (111)
	END
	holds '.aftermath | length == 2' out
}

scheduler() {
	blames likely stale-state <<<'srun: error: task 4 launch failed: Error configuring interconnect'
	contains out 'compare --expect'
}

kdreg() {
	blames likely kdreg-unusable <<<'libfabric:gni:mr:_gnix_notifier_open():101<warn> [77:1] kdreg device open failed: Device or resource busy'
}

plain_messages() {
	local certainty cause line
	while read -r certainty cause line; do
		printf '%b\n' "$line" | blames "$certainty" "$cause"
	done <<-'END'
		likely memlock-low [error] transmit(): util/pingpong.c:1200, ret=-12 (Cannot allocate memory)
		likely memlock-low MPIDI_OFI_send_lightweight(38): OFI call tinjectdata failed (default nic=rxe0: Cannot allocate memory)
		likely memlock-low Open MPI failed an OFI Libfabric library call (fi_domain).\n\n  Local host: n1\n  Error: Cannot allocate memory (12)
		likely memlock-low libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.
		possible memlock-low [n1:77] *** MPI_ERR_OTHER: known error not in list
		likely backend-unusable fi_getinfo: -61
		likely backend-unusable OFI call getinfo failed (default nic=(n/a): No data available)
		possible port-no-address fi_domain(): util/pingpong.c:1400, ret=-61 (No data available)
		possible queue-fitted fi_enable(): util/pingpong.c:1450, ret=-22 (Invalid argument)
		possible queue-fitted Open MPI failed an OFI Libfabric library call (fi_enable).\n  Error: Invalid argument (22)
		likely files-exhausted fi_endpoint(): ret=-24 (Too many open files)
		possible connect-no-answer transmit(): ret=-110 (Connection timed out)
		possible connect-refused OFI poll failed (default nic=lo: Connection refused)
		likely connect-rejected libfabric:7:1::ofi_rxm:ep_ctrl:rxm_verify_connreq():606<warn> eager_limit mismatch
		possible cache-none libfabric:7:1::core:mr:ofi_uffd_start():646<warn> syscall/userfaultfd Operation not permitted
		possible udreg-full fi_enable() failed, rc: -28 (No space left on device)
	END
}

innocent_lines() {
	explain 0 <<-'END'
		malloc: Cannot allocate memory
		Error: Cannot allocate memory
		setsockopt: Invalid argument (22)
		ssh: connect to host n1 port 22: Connection refused
		libfabric:7:1::verbs:fabric:vrb_get_rai_id():300<info> rdma_resolve_addr: Network is unreachable
		resil: info [connected] n1:7: connected to 10.0.0.2:4000 over tcp on eth0
	END
	contains out '^No known message names a cause'
	{
		echo 'rdma_connect error'
		seq 20
		echo 'Invalid argument (22)'
	} | explain 0
	explain 1 <<<'slurmstepd: error: *** JOB 88 ON n1 CANCELLED AT 2026-01-31T09:30:00 DUE TO TIME LIMIT ***'
	contains out 'waits for ever on a dead peer'
}

own_messages() {
	explain 2 --json <<-'END'
		0: resil: warning [memlock-fit] n1:7: pins less
		0: resil: error [connect-refused] n1:7: cannot connect: Connection refused
		1: resil: error [port-down] n2:8 (job 88, rank 1): mlx5_0 is down
		1: resil:   fix: bring ib0 up
		2: resil: error [from-the-future] n3:9: something new
	END
	holds '[.causes[].cause] == ["port-down", "from-the-future", "connect-refused", "memlock-fit"]
		and .causes[0].fix == "bring ib0 up" and .causes[0].certainty == "certain"' out
}

real_provider() {
	FI_RESIL_EVENTS=events FI_RESIL_CONNECT_TIMEOUT=soon fails fi_info >log 2>&1
	blames certain setting-invalid <log
	blames certain setting-invalid <events
}

saved_logs() {
	printf 'ERR  IBV_MR sbuf\t(Cannot\302\240allocate memory)\r\n' >log
	blames likely memlock-low <log
	iconv -f UTF-8 -t UTF-16 log | blames likely memlock-low
	printf 'x\0y%100000s Too many open files' '' | blames likely files-exhausted
	printf 'resil: error [port-down] x\rresil:   fix: y\r' | blames certain port-down
	explain 0 </dev/null
	contains out.err 'the log is empty'
	echo fine >first
	explain 2 first log
	contains out ' log:1: ERR'
	explain 2 task 4 launch failed: Error configuring interconnect
	contains out '^likely +\[stale-state\]'
	explain 2 </dev/zero
	contains out.err 'longer than 16 MiB'
}

# Ranks that write one file from several nodes leave holes in it.
holes() {
	{
		head -c 4096 /dev/zero
		printf 'resil: error [port-down] x\0y\nresil:   fix: \0bring it up\n'
	} | blames certain port-down
	holds '.causes[0] | .evidence[0].text == "resil: error [port-down] x y" and .fix == "bring it up"' out
}

text_stays_text() {
	printf '\033]0;x\a\377 Too many open files\nresil: error [port-down] x\nresil:   fix: \033[2J\n' >log
	explain 2 log
	lacks out $'[\033\a]'
	contains out '\\x1b]0;x\\x07\\xff Too many'
	explain 2 --json log
	holds '.causes[0].fix == "\u001b[2J"' out
}

check "explains every cause" causes
check "explains an error however it is spelt" errnos
check "knows each error of libfabric's header" libfabric_names
check "says what it does not know" mistakes
check "a COI daemon that is down" offload
check "a low memlock limit under DAPL" locked_memory
check "a queue pair without a route" no_route
check "two ports under MVAPICH" two_ports
check "Slurm's interconnect error" scheduler
check "a busy kdreg" kdreg
check "the messages of plain libfabric and MPI" plain_messages
check "blames nothing for lines that only look alike" innocent_lines
check "puts resil's own error before what follows from it" own_messages
check "reads what the provider writes" real_provider
check "reads logs as people save them" saved_logs
check "quotes lines that have holes" holes
check "log text stays text" text_stays_text
done_testing
