// Package autopilot is the inbox, the log and the overview. Other pages show its cards, effects and lists of actions too.
package autopilot
