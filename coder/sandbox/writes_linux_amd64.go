package sandbox

import "golang.org/x/sys/unix"

// olderWriteCalls are the forms that newer architectures do without.
var olderWriteCalls = []writeCall{
	{number: unix.SYS_OPEN, opens: true},
	{number: unix.SYS_CREAT},
	{number: unix.SYS_MKDIR, makesFolder: true},
	{number: unix.SYS_UNLINK},
	{number: unix.SYS_SYMLINK, path: 1},
	{number: unix.SYS_RENAME, path: 1},
	{number: unix.SYS_RENAMEAT, path: 3, at: true},
}
