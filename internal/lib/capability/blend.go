package capability

import (
	"math"
	"slices"
)

const (
	// modelWeight is what the model's clear favourite gains, where the best match by words has 1.
	modelWeight = 0.8
	// Cosines differ in scale from model to model, so each is judged by its lead over the median.
	// A lead of clearLead earns the full weight, and one of leastLead makes a match where no word does.
	clearLead = 0.2
	leastLead = 0.12
)

// blend adds a model's opinion to the scores. A cosine that is no number from -1 to 1 is taken as 0.
func blend(scores []float64, similarity []float32) {
	cosines := make([]float64, len(similarity))
	for i, cosine := range similarity {
		if math.Abs(float64(cosine)) < 1.001 {
			cosines[i] = float64(cosine)
		}
	}
	sorted := slices.Sorted(slices.Values(cosines))
	median := sorted[(len(sorted)-1)/2]
	scale, best := max(sorted[len(sorted)-1]-median, clearLead), slices.Max(scores)
	for i, cosine := range cosines {
		lead := max(0, cosine-median)
		if scores[i] > 0 {
			scores[i] = scores[i]/best + modelWeight*lead/scale
		} else if lead >= leastLead {
			scores[i] = modelWeight * lead / scale
		}
	}
}
