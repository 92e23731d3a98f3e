package ui_test

import (
	"testing"

	"remit/internal/platform/expect"
	"remit/views/ui"
)

func TestScheduleInWords(t *testing.T) {
	for line, want := range map[string]string{
		"0 9 * * 1-5":          "weekdays at 09:00",
		"30 8,17 * * MON":      "Mondays at 08:30 and 17:30",
		"0 0 * * 6,0":          "weekends at 00:00",
		"5 7 * * 1-3,5":        "Mondays to Wednesdays and Fridays at 07:05",
		"@daily":               "every day at 00:00",
		"@hourly":              "every hour",
		"@yearly":              "the 1st of January at 00:00",
		"* * * * *":            "every minute",
		"*/15 9-17 * * 1-5":    "weekdays, every 15 minutes from 09:00 to 17:45",
		"*/25 * * * *":         "every hour at :00, :25 and :50", // not every 25 minutes
		"10 */2 * * *":         "every 2 hours from 00:10",
		"0 */5 * * *":          "every hour in the hours 0, 5, 10, 15 and 20",
		"0 6 2,11,23 * *":      "the 2nd, 11th and 23rd of each month at 06:00",
		"0 6 13 * 5":           "Fridays that fall on the 13th of each month at 06:00", // the scheduler wants both
		"0 6 * 6-8 *":          "every day in June to August at 06:00",
		"whenever it is ready": "whenever it is ready",
	} {
		expect.SameList(t, []string{ui.Schedule(line)}, want)
	}
}
