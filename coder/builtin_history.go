package coder

import "github.com/proctor-qa/proctor/internal/provider"

// history is a conversation that drops its oldest parts to fit the model's context. All sizes are in bytes.
type history struct{ provider.Conversation }

const droppedResult = "[dropped to save room]"

// resultLimit is how much room each of a turn's results may take.
func (h *history) resultLimit(room, calls int) int {
	const least = 256
	opening := h.Conversation
	opening.Exchanges = nil
	return max(least, min(maxResultForModel, (room-opening.Size())/2/calls))
}

// trim drops old output, and then old turns, until the conversation fits in room. The task and the latest turn
// always stay. It drops more than it must, since each change invalidates the server's cache and the model's
// reasoning.
func (h *history) trim(room int) {
	if h.Size() <= room || len(h.Exchanges) < 2 {
		return
	}
	goal := room * 3 / 4
	for i := 0; i < len(h.Exchanges)-1 && h.Size() > goal; i++ {
		for j, result := range h.Exchanges[i].Results {
			if len(result) > len(droppedResult) {
				h.Exchanges[i].Results[j] = droppedResult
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
