package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/proctor-qa/proctor/internal/disk"
)

// writeCall is a system call that can change a file or a folder.
type writeCall struct {
	number uint32
	// path is the index of the argument that names what is changed.
	path int
	// at means that the argument before the path is the folder that it starts from.
	at bool
	// opens means that the argument after the path holds flags, which say whether the call writes.
	opens bool
	// makesFolder means that the call is no write if the path exists.
	makesFolder bool
}

var writeCalls = append([]writeCall{
	{number: unix.SYS_OPENAT, path: 1, at: true, opens: true},
	{number: unix.SYS_MKDIRAT, path: 1, at: true, makesFolder: true},
	{number: unix.SYS_UNLINKAT, path: 1, at: true},
	{number: unix.SYS_SYMLINKAT, path: 2, at: true},
	{number: unix.SYS_RENAMEAT2, path: 3, at: true},
}, olderWriteCalls...)

// writeFilter returns the instructions that report writeCalls. They expect the call's number to be loaded.
func writeFilter() (filter []unix.SockFilter) {
	const firstArgument, argumentSize = 16, 8
	report := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}
	for _, call := range writeCalls {
		body := []unix.SockFilter{report}
		if call.opens {
			body = []unix.SockFilter{
				{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(firstArgument + argumentSize*(call.path+1))},
				{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT, Jf: 1},
				report,
				{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
			}
		}
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call.number, Jf: uint8(len(body))})
		filter = append(filter, body...)
	}
	return filter
}

// reportWrite passes a call's path to RefusedWrite, if the sandbox is about to refuse it.
func (w *Watch) reportWrite(r seccompNotif) {
	call := writeCalls[slices.IndexFunc(writeCalls, func(c writeCall) bool { return c.number == r.call })]
	path := call.absolutePath(r)
	// These links lead elsewhere for each process that follows them.
	if path == "" || disk.Within("/proc", path) || disk.Within("/dev/fd", path) || strings.HasPrefix(path, "/dev/std") {
		return
	}
	if call.opens {
		path = resolve(path)
	} else {
		path = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	}
	decides, _ := w.rules.innermost(path)
	if decides.Access != readOnly || call.makesFolder && exists(path) {
		return
	}
	if slices.Contains(w.readOnly, decides.Path) {
		w.RefusedWrite(decides.Path, path)
	}
}

// absolutePath reads the call's path out of the calling process's memory. It returns "" if it cannot.
func (call writeCall) absolutePath(r seccompNotif) string {
	raw := make([]byte, unix.PathMax)
	local := unix.Iovec{Base: &raw[0]}
	local.SetLen(len(raw))
	// The next page may not exist, and only whole pieces are sure to be read.
	start := uintptr(r.args[call.path])
	inPage := min(len(raw), os.Getpagesize()-int(start%uintptr(os.Getpagesize())))
	remote := []unix.RemoteIovec{{Base: start, Len: inPage}, {Base: start + uintptr(inPage), Len: len(raw) - inPage}}
	if _, err := unix.ProcessVMReadv(int(r.pid), []unix.Iovec{local}, remote, 0); err != nil {
		return ""
	}
	path := unix.ByteSliceToString(raw)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	link := fmt.Sprintf("/proc/%d/cwd", r.pid)
	if call.at && int32(r.args[call.path-1]) != unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/fd/%d", r.pid, int32(r.args[call.path-1]))
	}
	folder, _ := os.Readlink(link)
	if !filepath.IsAbs(folder) {
		return ""
	}
	return filepath.Join(folder, path)
}
