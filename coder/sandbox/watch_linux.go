package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// installWatchFilter has the kernel report the calls that are watched. It sends the descriptor for those
// reports to the keeper's caller, which is unconfined and so can read the calls' arguments.
func installWatchFilter(request keeperRequest) {
	if !request.WatchBind && !request.WatchConnect && !request.WatchWrites {
		return
	}
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for call, watched := range map[uint32]bool{unix.SYS_BIND: request.WatchBind, unix.SYS_CONNECT: request.WatchConnect} {
		if watched {
			filter = append(filter,
				unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
				unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
		}
	}
	if request.WatchWrites {
		filter = append(filter, writeFilter()...)
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// TSYNC_ESRCH does nothing here, but keeps out kernels before 5.7, some of which cannot let a call go on.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	// From Linux 5.19 a signal need not interrupt a call that is being reported.
	for _, flags := range []uintptr{flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags} {
		if reports, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
			flags, uintptr(unsafe.Pointer(&program))); errno == 0 {
			_ = unix.Sendmsg(watchFD, []byte{0}, unix.UnixRights(int(reports)), nil, 0)
			_ = unix.Close(int(reports))
			return
		}
	}
}

// listen receives the descriptor that installWatchFilter sent, and answers its reports until the last watched
// process has ended.
func (w *Watch) listen(from *os.File, keeper int) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, _ := unix.Recvmsg(int(from.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	messages, _ := unix.ParseSocketControlMessage(control[:max(size, 0)])
	for i := range messages {
		descriptors, _ := unix.ParseUnixRights(&messages[i])
		for _, reports := range descriptors {
			w.keeper.Store(int64(keeper))
			go w.answerReports(reports)
		}
	}
}

// seccompNotif and seccompNotifResp mirror the kernel's structs seccomp_notif and seccomp_notif_resp.
type seccompNotif struct {
	id              uint64
	pid, _, call, _ uint32
	_               uint64
	args            [6]uint64
}

type seccompNotifResp struct {
	id       uint64
	_        int64
	_, flags uint32
}

func (w *Watch) answerReports(reports int) {
	defer func() { _ = unix.Close(reports) }()
	for {
		ready := []unix.PollFd{{Fd: int32(reports), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		// Both requests fail if the caller was killed meanwhile.
		var r seccompNotif
		if seccompIoctl(reports, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)) {
			if r.call == unix.SYS_BIND || r.call == unix.SYS_CONNECT {
				w.reportSocket(r)
			} else {
				w.reportWrite(r)
			}
			seccompIoctl(reports, unix.SECCOMP_IOCTL_NOTIF_SEND,
				unsafe.Pointer(&seccompNotifResp{id: r.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}))
		}
	}
}

func seccompIoctl(reports int, kind uintptr, argument unsafe.Pointer) (done bool) {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(reports), kind, uintptr(argument)); errno != unix.EINTR {
			return errno == 0
		}
	}
}

// reportSocket reads a call's sockaddr out of the calling process's memory, and passes it to the matching function.
func (w *Watch) reportSocket(r seccompNotif) {
	raw := make([]byte, unix.SizeofSockaddrAny)
	local := unix.Iovec{Base: &raw[0]}
	local.SetLen(len(raw))
	remote := unix.RemoteIovec{Base: uintptr(r.args[1]), Len: min(int(uint32(r.args[2])), len(raw))}
	if _, err := unix.ProcessVMReadv(int(r.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0); err != nil {
		return
	}
	var address netip.Addr
	switch binary.NativeEndian.Uint16(raw) {
	case unix.AF_INET:
		address = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		address = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	case unix.AF_UNIX:
		// The C library tries sockets that most systems do not have.
		path := unix.ByteSliceToString(raw[2:])
		if r.call == unix.SYS_CONNECT && w.ConnectFile != nil && (!filepath.IsAbs(path) || exists(path)) {
			w.ConnectFile(path)
		}
		return
	default:
		return
	}
	callback := w.Connect
	if r.call == unix.SYS_BIND {
		callback = w.Bind
	}
	callback(netip.AddrPortFrom(address, binary.BigEndian.Uint16(raw[2:])))
}

// Working reports whether one of the watched processes is computing, or waiting for the disk, at this moment.
func (w *Watch) Working() bool {
	return w.Heard() && slices.ContainsFunc(descendants(int(w.keeper.Load())), func(pid int) bool {
		fields := statOf(pid)
		return len(fields) > 0 && bytes.ContainsAny(fields[0], "RD")
	})
}
