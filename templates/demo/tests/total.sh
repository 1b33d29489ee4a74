# shellcheck shell=sh
expect 'one item' 'total 3.75' 'tea 1 375\n'
expect 'several items' 'total 9.99' 'tea 2 375\nbun 1 249\n'
