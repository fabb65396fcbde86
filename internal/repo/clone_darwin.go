package repo

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// cloneOrCopy makes dst, sharing the blocks of in where the file system can, as APFS does.
func cloneOrCopy(ctx context.Context, in *os.File, dst string, size int64) error {
	if unix.Fclonefileat(int(in.Fd()), unix.AT_FDCWD, dst, 0) == nil {
		return nil
	}
	out, err := os.OpenFile(dst, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(copyData(ctx, in, out, size), out.Close())
}
