#!/bin/sh
# Adds up the basket on standard input.
set -eu

money() {
  printf '%d.%d' $(($1 / 100)) $(($1 % 100))
}

total=0
while read -r _ quantity price; do
  total=$((total + quantity * price))
done

echo "total $(money "$total")"
