package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proctor-qa/proctor/internal/app"
	"github.com/proctor-qa/proctor/internal/disk"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/yamlfile"
	"github.com/proctor-qa/proctor/store"
)

// ProblemInSuite is a problem together with the suite whose file can list its findings as known.
type ProblemInSuite struct {
	Suite *Suite
	// Problem is never empty. In a clone that has not seen the finding, it holds only the id.
	Problem []store.Finding
}

// FindFinding returns the problem of the finding whose id starts with ref, or nil if it belongs to no suite. The
// suite of the current folder is preferred, since clones of a repository share finding ids.
func FindFinding(a *app.App, ref string) (*ProblemInSuite, error) {
	here := Find()
	problem, err := a.Store.Problem(ref)
	if errors.Is(err, store.ErrNotFound) && here != "" {
		s, loadErr := Load(here)
		if loadErr != nil {
			return nil, loadErr
		}
		// A finding from CI or from a colleague is not in this store, so only its id is available.
		id := strings.ToLower(ref)
		if i := slices.IndexFunc(s.Known, func(k store.Known) bool {
			return id != "" && strings.HasPrefix(k.Finding, id)
		}); i >= 0 {
			return &ProblemInSuite{
				s, []store.Finding{{ID: s.Known[i].Finding, Flow: s.Known[i].Flow, Title: s.Known[i].Title}},
			}, nil
		}
		if findingID().MatchString(id) {
			return &ProblemInSuite{s, []store.Finding{{ID: id}}}, nil
		}
	}
	if err != nil || problem[0].Flow == "" {
		return nil, err
	}
	p, err := a.Store.Project(problem[0].ProjectID)
	if err != nil {
		return nil, err
	}
	s, err := Load(p.Origin)
	if own, ownErr := Load(cmp.Or(here, p.Origin)); ownErr == nil && (err != nil || own.Name == s.Name) {
		s, err = own, nil
	}
	return &ProblemInSuite{s, problem}, err
}

// Ignore lists the finding as known in its suite's file, until a date if one is given.
func (st *ProblemInSuite) Ignore(a *app.App, reason, until string) error {
	reason = text.Line(reason)
	if reason == "" {
		return app.BadInputf(
			"a suite's known finding needs a reason that colleagues can read; add --reason TEXT, such as its ticket",
		)
	}
	if err := checkDate(until); err != nil {
		return app.BadInputf("--until: %w", err)
	}
	if (store.Known{Until: until}).Expired(time.Now()) {
		return app.BadInputf("--until %s has passed; give a later day", until)
	}
	return st.editKnown(a, store.FindingIgnored, func(known []store.Known, f store.Finding, at int) []store.Known {
		entry := store.Known{
			Finding: f.ID, Reason: reason, Until: until, Flow: f.Flow, Title: text.Head(text.Line(f.Title), 100),
		}
		if at < 0 {
			return append(known, entry)
		}
		known[at] = entry
		return known
	})
}

// Reopen removes the finding from its suite's known findings.
func (st *ProblemInSuite) Reopen(a *app.App) error {
	return st.editKnown(a, store.FindingOpen, func(known []store.Known, f store.Finding, _ int) []store.Known {
		return slices.DeleteFunc(known, func(k store.Known) bool { return k.Finding == f.ID })
	})
}

// File returns the path of the suite's file, which may not exist yet.
func (st *ProblemInSuite) File() string {
	return cmp.Or(st.Suite.File, filepath.Join(st.Suite.Dir, FileName))
}

func (st *ProblemInSuite) editKnown(
	a *app.App, status store.FindingStatus, edit func(known []store.Known, f store.Finding, at int) []store.Known,
) error {
	known := slices.Clone(st.Suite.Known)
	for i, f := range st.Problem {
		// Only the findings of the same run are changed. The others are older failures of the same check.
		if i == 0 || f.LastRun == st.Problem[0].LastRun {
			known = edit(known, f, slices.IndexFunc(known, func(k store.Known) bool { return k.Finding == f.ID }))
		}
	}
	if !slices.Equal(known, st.Suite.Known) {
		if err := st.writeKnown(known); err != nil {
			return fmt.Errorf("cannot change %s: %w", st.Suite.Relative(st.File()), err)
		}
	}
	if first := st.Problem[0]; first.ProjectID == "" || first.Status == store.FindingFixed {
		return nil
	}
	_, err := a.Store.SetFindingStatus(st.Problem[0].ID, status)
	return err
}

func (st *ProblemInSuite) writeKnown(known []store.Known) error {
	path := st.File()
	mode := fs.FileMode(0o644)
	source := []byte("name: " + inlineYAML(st.Suite.Name) + "\n")
	if st.Suite.File != "" {
		var err error
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		mode = info.Mode().Perm()
		source, err = os.ReadFile(path)
		if err != nil {
			return err
		}
	}
	edited, err := yamlfile.Rewrite(string(source), knownYAML(st.Suite.Known), knownYAML(known))
	if err != nil {
		return err
	}
	written, err := text.Read(strings.NewReader(edited), path, int64(len(edited)))
	var reread Suite
	if err == nil {
		err = reread.parse(written)
	}
	if err != nil || !slices.Equal(reread.Known, known) {
		return errors.Join(err, errors.New(`its "known" list cannot be edited as it is written; change it by hand`))
	}
	return disk.ReplaceFile(path, []byte(edited), mode)
}

func knownYAML(known []store.Known) string {
	if len(known) == 0 {
		return "{}\n"
	}
	document := "known:\n"
	for _, entry := range known {
		document += "  - " + inlineYAML(entry) + "\n"
	}
	return document
}
