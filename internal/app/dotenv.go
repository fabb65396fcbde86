package app

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/lazy"
	"github.com/proctor-qa/proctor/internal/redact"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

const maxDotenvSize = 256 << 10

type namedValue struct{ name, value string }

var assignment = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S*))`)

var nameAssignment = lazy.Regexp(`(?i)(?:user|name|db|database)=[\w-]+$`)

// dotenvVariables reads the .env files at the top of p's local folders. A step may print a value
// from them without its name. A file that cannot be read is left to the masker's rules.
func dotenvVariables(p store.Project) (found []namedValue) {
	for _, r := range p.Repos {
		if r.Path == "" {
			continue
		}
		names, _ := fs.Glob(os.DirFS(r.Path), ".env*")
		for _, name := range names {
			path := filepath.Join(r.Path, name)
			// Some password managers put a pipe there, and reading it would wait for their user.
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || isExample(name) {
				continue
			}
			content, _ := text.ReadFile(path, maxDotenvSize)
			for _, match := range assignment().FindAllStringSubmatch(content, -1) {
				found = append(found, namedValue{match[1], strings.Join(match[2:], "")})
			}
		}
	}
	return withoutNames(found)
}

// withoutNames drops the values that are also the name of a user or a database, as a local password often is. Masking
// one would blot out that name everywhere.
func withoutNames(variables []namedValue) []namedValue {
	names := map[string]bool{}
	for _, v := range variables {
		if nameAssignment().MatchString(v.name+"="+v.value) && !redact.SuggestsSecret(v.name) {
			names[v.value] = true
		}
	}
	return slices.DeleteFunc(variables, func(v namedValue) bool {
		return names[v.value] && !redact.LooksLikeValue(v.value)
	})
}

func isExample(name string) bool {
	return slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
}
