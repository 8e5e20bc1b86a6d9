"""What every fit shares: its data, its context, its result, and the executor that runs it."""
