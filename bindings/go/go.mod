module ticklease

go 1.24
