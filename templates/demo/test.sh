#!/bin/sh
# Runs the tests that are named, or else every test in tests/.
failed=0

# expect WHAT WANTED BASKET [OPTION...]
# shellcheck disable=SC2317,SC2329 # the tests call it
expect() {
  what=$1 wanted=$2 basket=$3
  shift 3
  got=$(printf '%b' "$basket" | sh tally.sh "$@" 2>&1)
  if [ "$got" = "$wanted" ]; then
    echo "ok    $what"
  else
    echo "FAIL  $what: wanted '$wanted', got '$got'"
    failed=1
  fi
}

[ $# -gt 0 ] || set -- tests/*.sh
for file in "$@"; do
  # shellcheck source=/dev/null
  . "./$file"
done
exit "$failed"
