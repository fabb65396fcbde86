package repo

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// cloneOrCopy makes dst, sharing the blocks of in where the file system can, as Btrfs and XFS do.
func cloneOrCopy(ctx context.Context, in *os.File, dst string, size int64) error {
	out, err := os.OpenFile(dst, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if unix.IoctlFileClone(int(out.Fd()), int(in.Fd())) != nil {
		err = copyData(ctx, in, out, size)
	}
	return errors.Join(err, out.Close())
}
