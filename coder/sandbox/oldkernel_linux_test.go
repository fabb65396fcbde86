package sandbox

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAnOldLandlockIsLeftOutWhereMountsWork(t *testing.T) {
	all := []Level{Mount, MountAlone, Landlock}
	for _, c := range []struct {
		version int
		working []Level
		want    Level
		why     string
	}{
		{2, all, Mount, ""},
		{1, all, MountAlone, "5.19"},
		{1, []Level{Landlock}, Landlock, "use a newer kernel"},
		{0, []Level{MountAlone}, MountAlone, "no Landlock"},
		{0, nil, None, "5.13"},
	} {
		level, why := chooseLevel(c.version, func(level Level) error {
			if slices.Contains(c.working, level) {
				return nil
			}
			return errors.New("refused")
		})
		if level != c.want || !strings.Contains(why, c.why) {
			t.Errorf("%+v gave %s, %q", c, level, why)
		}
	}
}

// Outside /tmp no rule names a folder, so only Landlock or the read-only root protects it.
func TestWhatNoRuleNamesIsReadOnly(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		var err error
		s.dir, err = os.MkdirTemp("/var/tmp", "proctor-test-")
		must(t, err)
		t.Cleanup(func() { must(t, os.RemoveAll(s.dir)) })
		s.policy.Writable = []string{s.dir + "/cache"}
		s.refuses("echo x >new")
		// Unlike mv, ln has no copy to fall back on, and Landlock treats it as it does a rename.
		s.allows("mkdir cache/a cache/b && echo x >cache/a/x && ln cache/a/x cache/b/x")
	})
}

func TestTerminalsWorkAndDisksAreOutOfReach(t *testing.T) {
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		s.allows("head -c1 /dev/urandom >/dev/null",
			"echo x >/dev/shm/proctor-$$ && rm /dev/shm/proctor-$$", "script -qec 'test -t 0' /dev/null",
			"grep 'NoNewPrivs:.1' /proc/self/status")
		if level == MountAlone {
			s.allows(`for device in /dev/*; do test -L "$device" || ! test -b "$device" || exit 1; done`)
		}
	})
}
