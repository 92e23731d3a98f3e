package actionlog

// The labels of the facts that a card shows in a way of their own.
const (
	// BodyFact is a message's own text, and SenderFact the warning that its sender is not the usual one.
	BodyFact   = "Message"
	SenderFact = "Sender"
	// FiguresFact is the figures of a shared chart, as the JSON of a plot.Table.
	FiguresFact = "Figures"
)
