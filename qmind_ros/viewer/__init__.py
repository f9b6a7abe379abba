"""The page of `qmind view`, to look at bags and label them. Times are seconds into a bag."""
