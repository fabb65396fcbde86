// Command proctor is a QA harness for the terminal.
package main

import (
	"os"

	"github.com/proctor-qa/proctor/internal/cli"
)

func main() { os.Exit(cli.Main()) }
