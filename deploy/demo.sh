#!/usr/bin/env bash
# Installs the Debian packages that are missing, builds build/bin and loads a sample into SQLite.

# shellcheck source=deploy/setup.sh
source "$(dirname "$0")/setup.sh"

set_up_programs
configure build
build build

# The demo has a daemon of its own, and leaves none running.
export WAYBILL_STATE_DIR=$PWD/build/demo/state
unset WAYBILL_SOCKET
rm -rf build/demo
mkdir build/demo
trap 'build/bin/waybill shutdown >/dev/null' EXIT

show() {
  printf '\n$'
  for word in "$@"; do
    if [[ $word == *' '* ]]; then printf ' "%s"' "$word"; else printf ' %s' "$word"; fi
  done
  printf '\n'
  "$@"
}

show head -n 4 deploy/samples/shipments.csv
show build/bin/waybill load deploy/samples/shipments.csv build/demo/freight.db
show sqlite3 build/demo/freight.db '.schema shipments'
show sqlite3 -box build/demo/freight.db \
  'SELECT origin, count(*) AS shipments, sum(pallets) AS pallets FROM shipments GROUP BY 1'
show build/bin/waybill jobs
