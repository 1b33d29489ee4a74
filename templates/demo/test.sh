#!/bin/sh
# Runs the tests that are named, or else every test in tests/.
failed=0

# same WHAT WANTED GOT
# shellcheck disable=SC2317,SC2329 # the tests call it
same() {
  if [ "$3" = "$2" ]; then
    echo "ok    $1"
  else
    echo "FAIL  $1: wanted '$2', got '$3'"
    failed=1
  fi
}

# expect WHAT WANTED BASKET [OPTION...]
# shellcheck disable=SC2317,SC2329 # the tests call it
expect() {
  what=$1 wanted=$2 basket=$3
  shift 3
  same "$what" "$wanted" "$(printf '%b' "$basket" | sh tally.sh "$@" 2>&1)"
}

[ $# -gt 0 ] || set -- tests/*.sh
for file in "$@"; do
  # shellcheck source=/dev/null
  . "./$file"
done
exit "$failed"
