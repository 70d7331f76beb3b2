package main

func Example() {
	main()
	// Output:
	// paid 1999 cents
	// declined: over the card's limit
}
