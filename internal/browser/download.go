package browser

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/cdproto"
	cdpbrowser "github.com/chromedp/cdproto/browser"

	"github.com/proctor-qa/proctor/internal/text"
)

const downloadDir = "downloads"

type download struct {
	id, name string
	ended    bool
	// path is set once the file is complete.
	path string
}

func (s *session) onDownloadEvent(message *cdproto.Message) {
	on(message, cdpbrowser.DownloadWillBegin, func(event cdpbrowser.EventDownloadWillBegin) {
		// A tab that was opened only for the download may have closed already.
		if slices.ContainsFunc(s.tabs, func(t *tab) bool {
			return t.frames[event.FrameID] != nil || slices.Contains(t.opened, event.FrameID)
		}) {
			name := strings.TrimLeft(filepath.Base(text.Line(event.SuggestedFilename)), "./")
			s.downloads = append(s.downloads, &download{id: event.GUID, name: cmp.Or(name, "download")})
		}
	})
	on(message, cdpbrowser.DownloadProgress, func(event cdpbrowser.EventDownloadProgress) {
		i := slices.IndexFunc(s.downloads, func(d *download) bool { return d.id == event.GUID && !d.ended })
		if i < 0 || event.State == cdpbrowser.DownloadProgressStateInProgress {
			return
		}
		d := s.downloads[i]
		d.ended = true
		if event.State != cdpbrowser.DownloadProgressStateCompleted {
			s.addEvent("download failed: %s", s.browser.quote(d.name))
		} else if err := s.browser.moveDownload(d); err != nil {
			s.addEvent("download failed: %s: %v", s.browser.quote(d.name), err)
		} else {
			s.addEvent("download: %s, %d bytes, in %s", s.browser.quote(d.name), int64(event.ReceivedBytes), d.path)
		}
	})
}

// moveDownload renames a file from its id to its name, in a folder of its own.
func (b *Browser) moveDownload(d *download) error {
	folder := fmt.Sprintf("%s/%d", downloadDir, b.nextSerial())
	if err := b.dir.Mkdir(folder, 0o700); err != nil {
		return err
	}
	if err := b.dir.Rename(downloadDir+"/"+d.id, folder+"/"+d.name); err != nil {
		return err
	}
	d.path = b.path(folder + "/" + d.name)
	return nil
}
