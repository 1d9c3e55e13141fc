//go:build js

// Wasm gives the page's worker two functions, diagnose and redact. Each takes a list of {name, bytes} and returns JSON.
package main

import (
	"encoding/json"
	"syscall/js"

	"github.com/joinery-sh/joinery/internal/doctor/web/engine"
)

func main() {
	export("diagnose", engine.Diagnose)
	export("redact", engine.Redacted)
	select {}
}

func export[Answer any](name string, answer func([]engine.File) Answer) {
	js.Global().Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any {
		files := make([]engine.File, args[0].Length())
		for i := range files {
			file := args[0].Index(i)
			files[i] = engine.File{Name: file.Get("name").String(), Data: make([]byte, file.Get("bytes").Length())}
			js.CopyBytesToGo(files[i].Data, file.Get("bytes"))
		}
		text, err := json.Marshal(answer(files))
		if err != nil {
			panic(err) // the answers are plain data
		}
		return string(text)
	}))
}
