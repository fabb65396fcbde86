// Command proctor is a QA harness for the terminal.
package main

import (
	"os"

	"github.com/proctor-qa/proctor/internal/cli"
	_ "github.com/proctor-qa/proctor/internal/cli/earlyworker"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
