package sandbox

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Listeners returns the listening TCP sockets of all users.
func Listeners() []Listener {
	return append(listenersIn("/proc/net/tcp"), listenersIn("/proc/net/tcp6")...)
}

func listenersIn(table string) (found []Listener) {
	file, err := os.Open(table)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	lines := bufio.NewScanner(file)
	lines.Scan() // The first line is the heading.
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		// Listeners come first, and a busy server has a great many other sockets.
		if len(fields) <= inodeField || fields[stateField] != listening {
			break
		}
		found = append(found, Listener{tableAddress(fields[addressField]), fields[inodeField]})
	}
	return found
}

// tableAddress reads hexadecimal ADDRESS:PORT, where each word of the address is in the machine's byte order.
func tableAddress(field string) netip.AddrPort {
	hexAddress, hexPort, _ := strings.Cut(field, ":")
	raw, _ := hex.DecodeString(hexAddress)
	for word := range slices.Chunk(raw, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(hexPort, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

// Holder names the process that has the socket, if this user may see it.
func (l Listener) Holder() string {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == "socket:["+l.inode+"]" {
			process := filepath.Dir(filepath.Dir(descriptor))
			name, _ := os.ReadFile(process + "/comm")
			return fmt.Sprintf("process %s (%q)", filepath.Base(process), strings.TrimSpace(string(name)))
		}
	}
	return "another user's program"
}
