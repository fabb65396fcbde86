package coder

import "github.com/proctor-qa/proctor/internal/provider"

// history is a conversation that forgets its oldest parts to fit the model's context. Room is in bytes.
type history struct{ provider.Conversation }

const forgotten = "[dropped to save room]"

// share is how much each of a turn's results may take.
func (h *history) share(room, calls int) int {
	const least = 256
	opening := h.Conversation
	opening.Exchanges = nil
	return max(least, min(maxShown, (room-opening.Size())/2/calls))
}

// fit drops old output, and then old turns. The task and the latest turn always stay.
// It drops more than it must, since each change costs the server's cache and the model's reasoning.
func (h *history) fit(room int) {
	if h.Size() <= room || len(h.Exchanges) < 2 {
		return
	}
	goal := room * 3 / 4
	for i := 0; i < len(h.Exchanges)-1 && h.Size() > goal; i++ {
		for j, result := range h.Exchanges[i].Results {
			if len(result) > len(forgotten) {
				h.Exchanges[i].Results[j] = forgotten
			}
		}
	}
	for len(h.Exchanges) > 1 && h.Size() > goal {
		h.Exchanges = h.Exchanges[1:]
	}
	for i := range h.Exchanges {
		h.Exchanges[i].Edited = true
	}
}
