! Dense n-by-n product, as in matmul.c. Usage: matmul n
program product
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  character(16) :: text
  integer :: n, i, j, k

  call get_command_argument(1, text)
  read (text, *) n
  allocate (a(0:n - 1, 0:n - 1), b(0:n - 1, 0:n - 1), c(0:n - 1, 0:n - 1))
  do i = 0, n - 1
    do j = 0, n - 1
      a(j, i) = (1 + mod(3 * i + 7 * j, 23)) / 23d0
      b(j, i) = (1 + mod(5 * i + 2 * j, 19)) / 19d0
    end do
  end do
  c = 0
  do i = 0, n - 1
    do k = 0, n - 1
      c(:, i) = c(:, i) + a(k, i) * b(:, k)
    end do
  end do
  print *, c(0, 0), c(n - 1, n - 1), sum(c)
end program
