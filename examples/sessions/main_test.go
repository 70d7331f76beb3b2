package main

func Example() {
	main()
	// Output:
	// intro.png
	// talk.png
	// credits.png
}
