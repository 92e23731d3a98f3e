package toolbox

import "remit/internal/platform/exactjson"

// WithheldReason tells an agent why a result lacks some columns.
const WithheldReason = "These columns are confidential, so you get one only by naming it. Do so only if the job needs it: your later calls may then wait for a person."

// AppendWithheld adds to an open JSON object that some confidential columns were left out, if any were.
func AppendWithheld(out []byte, columns []string) []byte {
	if len(columns) == 0 {
		return out
	}
	out = exactjson.Texts(columns).Append(append(out, `,"withheld":`...))
	return append(out, `,"withheld_reason":"`+WithheldReason+`"`...)
}

// Withholding describes what AppendWithheld adds.
func Withholding() []*Schema {
	return []*Schema{Many("withheld", "Confidential columns that were left out, since they were not named.", String("", "")), String("withheld_reason", "")}
}
