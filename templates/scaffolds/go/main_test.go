package main

import "testing"

func TestItGreetsByName(t *testing.T) {
	if got := greeting("you"); got != "Hello, you!" {
		t.Errorf("got %q", got)
	}
}
