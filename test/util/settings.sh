#!/bin/bash
# fi_resil settings.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/lib/tap.sh
. "$here/../lib/tap.sh"
# shellcheck source=test/util/doctor-lib
. "$here/doctor-lib"
settings=("$BUILD/fi_resil" settings)

tells_the_origin() {
	printf '%s\n' FI_RESIL_MEMLOCK=Strict FI_RESIL_CONNECT_TIMEOUT=5 FI_RESIL_CONFIG=other >site
	FI_RESIL_CONFIG=site FI_RESIL_CONNECT_TIMEOUT=1.25 FI_RESIL_BACKOFF_MIN=2 exits 0 "${settings[@]}"
	contains out '^FI_RESIL_MEMLOCK +strict +site file site$'
	contains out '^FI_RESIL_CONNECT_TIMEOUT +1250ms +environment$'
	contains out '^FI_RESIL_BACKOFF_MAX +2s '
	contains out '^FI_RESIL_LOG +warn +default$'
	contains out '^FI_RESIL_CONFIG +site +environment$'
}

values_can_be_given_back() {
	local given
	FI_RESIL_HCA='mlx5_*:2, ^10.1.0.0/16' FI_RESIL_BACKEND='Verbs, tcp' FI_RESIL_BACKOFF_MIN=1.5us \
		FI_RESIL_PEER_TIMEOUT=inf FI_RESIL_RAISE_LIMITS=0 exits 0 "${settings[@]}" --json
	says '.version == 1 and .kind == "settings"'
	says '.settings | from_entries | .FI_RESIL_HCA == "mlx5_*:2,^10.1.0.0/16" and .FI_RESIL_RAISE_LIMITS == "no"'
	mapfile -t given < <(jq -r '.settings[] | .name + "=" + .value' out)
	jq '.settings | from_entries' out >first
	exits 0 env "${given[@]}" "${settings[@]}" --json
	jq '.settings | from_entries' out | cmp - first
}

problems_set_the_status() {
	FI_RESIL_CONFIG=nothing exits 1 "${settings[@]}"
	contains out.err 'warning \[config-unreadable\]'
	FI_RESIL_LOG=$'\033[2J' FI_RESIL_EVENTS=$'\033[2J' exits 2 "${settings[@]}"
	contains out.err 'error \[setting-invalid\].*x1b'
	contains out '^FI_RESIL_EVENTS +.x1b'
	lacks out.err $'\033'
	FI_RESIL_EVENTS=$'\xc2\x9b2J' exits 0 "${settings[@]}" --json
	contains out 'u009B2J'
	exits 3 "${settings[@]}" --all
}

provider_belongs_elsewhere() {
	echo FI_PROVIDER=resil >site
	FI_RESIL_CONFIG=site exits 1 "${settings[@]}"
	contains out.err 'site:1: FI_PROVIDER has no effect here: libfabric reads it from the environment'
}

check "FI_PROVIDER in the site file is told where it belongs" provider_belongs_elsewhere
check "each value has its origin" tells_the_origin
check "the values can be given back" values_can_be_given_back
check "problems set the status, and stay text" problems_set_the_status
done_testing
