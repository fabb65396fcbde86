package playwright

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

const (
	maxPageNodes = 500_000
	maxPageDepth = 1000
)

// Node is an element of a page, or its text when Tag is empty.
type Node struct {
	Tag        string
	Attributes map[string]string
	Text       string
	Children   []*Node
}

type frameSnapshot struct {
	CallID, FrameID, FrameURL string
	IsMainFrame               bool
	HTML                      json.RawMessage
}

// mainFrames holds the main frames' snapshots undecoded, since only one is wanted.
type mainFrames struct {
	snapshots  []frameSnapshot
	failedCall string
}

func (f *mainFrames) add(s frameSnapshot) {
	if s.IsMainFrame {
		f.snapshots = append(f.snapshots, s)
	}
}

// missedFailure reports whether a call failed and left no snapshot, as happens while a page is loading.
func (f *mainFrames) missedFailure() bool {
	return f.failedCall != "" &&
		!slices.ContainsFunc(f.snapshots, func(s frameSnapshot) bool { return s.CallID == f.failedCall })
}

// pageAtFailure rebuilds the page after the last call that failed, or else as it was last seen.
func (f *mainFrames) pageAtFailure() (string, *Node, error) {
	at := len(f.snapshots) - 1
	if at < 0 {
		return "", nil, nil
	}
	for i, s := range f.snapshots {
		if s.CallID == f.failedCall {
			at = i
		}
	}
	wanted := f.snapshots[at]
	history := slices.DeleteFunc(f.snapshots[:at+1], func(s frameSnapshot) bool { return s.FrameID != wanted.FrameID })
	b := pageBuilder{history: history, nodes: make([][]any, len(history))}
	var root any
	if err := json.Unmarshal(wanted.HTML, &root); err != nil {
		return "", nil, err
	}
	page, err := b.build(root, len(history)-1, 0)
	return wanted.FrameURL, page, err
}

// pageBuilder follows the references by which a snapshot reuses nodes of earlier ones.
type pageBuilder struct {
	history []frameSnapshot
	// nodes lists, for each snapshot that was needed, its own nodes, children first.
	nodes     [][]any
	nodeCount int
}

var errBadSnapshot = errors.New("a page snapshot is malformed or too large")

func (b *pageBuilder) build(raw any, snapshot, depth int) (*Node, error) {
	b.nodeCount++
	if b.nodeCount > maxPageNodes || depth > maxPageDepth {
		return nil, errBadSnapshot
	}
	if content, ok := raw.(string); ok {
		return &Node{Text: content}, nil
	}
	parts, _ := raw.([]any)
	if len(parts) == 0 {
		return &Node{}, nil
	}
	if reference, ok := parts[0].([]any); ok {
		return b.resolveReference(reference, snapshot, depth)
	}
	tag, _ := parts[0].(string)
	node := &Node{Tag: strings.ToLower(tag), Attributes: map[string]string{}}
	for _, part := range parts[1:] {
		if attributes, ok := part.(map[string]any); ok {
			for name, value := range attributes {
				node.Attributes[name], _ = value.(string)
			}
			continue
		}
		child, err := b.build(part, snapshot, depth+1)
		if err != nil {
			return nil, err
		}
		node.Children = append(node.Children, child)
	}
	return node, nil
}

// resolveReference builds the node that a reference points to. A reference is a pair: how many snapshots back, and the
// node's index there.
func (b *pageBuilder) resolveReference(reference []any, snapshot, depth int) (*Node, error) {
	if len(reference) != 2 {
		return nil, errBadSnapshot
	}
	back, _ := reference[0].(float64)
	index, _ := reference[1].(float64)
	if back < 1 || back > float64(snapshot) {
		return nil, errBadSnapshot
	}
	snapshot -= int(back)
	if b.nodes[snapshot] == nil {
		var root any
		if err := json.Unmarshal(b.history[snapshot].HTML, &root); err != nil {
			return nil, err
		}
		b.nodes[snapshot] = ownNodes(root, nil)
	}
	if index < 0 || index >= float64(len(b.nodes[snapshot])) {
		return nil, errBadSnapshot
	}
	return b.build(b.nodes[snapshot][int(index)], snapshot, depth)
}

// ownNodes appends the nodes that a snapshot defines itself, children first. References index this list.
func ownNodes(raw any, nodes []any) []any {
	switch node := raw.(type) {
	case string:
		return append(nodes, raw)
	case []any:
		if len(node) == 0 {
			return nodes
		}
		if _, isElement := node[0].(string); isElement {
			for _, child := range node[1:] {
				nodes = ownNodes(child, nodes)
			}
			return append(nodes, raw)
		}
	}
	return nodes
}
