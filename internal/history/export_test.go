package history

var Samples = samples
