//go:build !js

// Wasm is the page's WebAssembly module. Built for anything else, it only says so.
package main

import "log"

func main() { log.Fatal("this program runs in a browser: build it with `make web`") }
