package rules

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"reflect"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// file is one parsed version of a source file.
type file struct {
	path string
	// err says why the file could not be parsed; it is then empty.
	err   error
	block *js.BlockStmt
	// sources lists all the pieces of its code, each before its parts. The first is the whole.
	sources  []*source
	sourceOf map[js.INode]*source
	// imports are the modules that it names; assigned are the names that it assigns to.
	imports  []string
	assigned set
	// compiled is the JavaScript that was parsed, and positions lead from there to the file's lines.
	compiled  []byte
	positions func() (*sourcemap.Consumer, error)
}

func (f *file) body() *source { return f.sources[0] }

var codeExtensions = wordSet(`.ts .mts .cts .tsx .js .mjs .cjs .jsx`)

func isCode(name string) bool { return codeExtensions[path.Ext(name)] }
func isJSON(name string) bool { return path.Ext(name) == ".json" }

// These options keep unused imports, and turn a class's fields into assignments.
const compilerOptions = `{"compilerOptions":{"verbatimModuleSyntax":true,"experimentalDecorators":true,` +
	`"useDefineForClassFields":false}}`

var moduleLoaders = wordSet(`require import`)

func parseFile(name string, content []byte) *file {
	f := &file{path: name, block: &js.BlockStmt{}, sourceOf: map[js.INode]*source{}, assigned: set{}}
	f.err = f.parse(content)
	js.Walk(&source{file: f}, f.block)
	f.body().parent = nil
	for _, s := range f.sources {
		switch n := s.syntax.(type) {
		case *js.ImportStmt:
			f.imports = append(f.imports, unquote(n.Module))
		case *js.ExportStmt:
			if n.Module != nil {
				f.imports = append(f.imports, unquote(n.Module))
			}
		case *js.CallExpr:
			if spec := at(n.Args.List, 0).Value; isQuoted(tokenOf(spec)) && moduleLoaders[nameOf(n.X)] {
				f.imports = append(f.imports, nameOf(spec))
			}
		}
		if isA[*js.Var](s) && isWritten(s) {
			f.assigned[s.name()] = true
		}
	}
	return f
}

func isWritten(variable *source) bool {
	if e, ok := variable.parent.syntax.(*js.UnaryExpr); ok {
		return e.Op.String() == "++" || e.Op.String() == "--"
	}
	return isAssignment(variable.parent.syntax) && variable.parent.name() == variable.name()
}

func (f *file) parse(content []byte) error {
	switch {
	case isUTF16(content):
		return errUTF16
	case len(content) > MaxFileSize:
		return errTooLarge
	}
	code := strings.TrimPrefix(string(content), byteOrderMark)
	if isJSON(f.path) {
		code = "module.exports = (" + code + "\n)"
	}
	// Every file is compiled as a TypeScript module, so that esbuild gives classes and exports in one form.
	loader := api.LoaderTSX
	if strings.HasSuffix(f.path, "ts") {
		loader = api.LoaderTS
	}
	result := api.Transform(code+"\n;export {}", api.TransformOptions{
		Loader: loader, Format: api.FormatESModule, Target: api.ES2022,
		Platform: api.PlatformNeutral, Charset: api.CharsetUTF8,
		TsconfigRaw: compilerOptions, LegalComments: api.LegalCommentsNone, IgnoreAnnotations: true,
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
	})
	if len(result.Errors) > 0 {
		first := result.Errors[0]
		if first.Location == nil {
			return errors.New(first.Text)
		}
		return fmt.Errorf("line %d: %s", min(first.Location.Line, 1+strings.Count(code, "\n")), first.Text)
	}
	input := parse.NewInputBytes(result.Code)
	ast, err := js.Parse(input, js.Options{})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), " on line ")
		return fmt.Errorf("syntax that cannot be checked: %s", reason)
	}
	f.block, f.compiled = &ast.BlockStmt, input.Bytes()
	f.positions = sync.OnceValues(func() (*sourcemap.Consumer, error) { return sourcemap.Parse("", result.Map) })
	return nil
}

// line is where a piece of code starts, or 0.
func (s *source) line() int {
	// The parser keeps no positions, but its tokens are slices of the compiled text.
	compiled := s.file.compiled
	first := len(compiled)
	for _, part := range s.all() {
		token := tokenOf(part.syntax)
		if offset := int(reflect.ValueOf(token).Pointer() - reflect.ValueOf(compiled).Pointer()); offset >= 0 {
			first = min(first, offset)
		}
	}
	if first == len(compiled) {
		if next := at(s.file.sources, s.end); next != nil && next.parent == s.parent {
			return next.line()
		}
		if s.parent == nil {
			return 0
		}
		return s.parent.line()
	}
	positions, err := s.file.positions()
	if err != nil {
		return 0
	}
	before := compiled[:first]
	column := len(utf16.Encode(bytes.Runes(before[bytes.LastIndexByte(before, '\n')+1:])))
	_, _, line, _, _ := positions.Source(1+bytes.Count(before, []byte("\n")), column)
	return line
}
