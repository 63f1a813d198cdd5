! Heat diffusion on an n-by-n plate, as in stencil.c. Usage: stencil n
program stencil
  implicit none
  integer, parameter :: steps = 2000
  real(8), allocatable :: u(:, :), v(:, :)
  character(16) :: text
  integer :: n, i, j, t

  call get_command_argument(1, text)
  read (text, *) n
  allocate (u(0:n - 1, 0:n - 1), v(0:n - 1, 0:n - 1))
  do i = 0, n - 1
    do j = 0, n - 1
      u(j, i) = 1 + mod(i * j, 17) / 17d0 + real(i, 8) / n
    end do
  end do
  v(:, :) = u
  do t = 1, steps, 2
    call step(n, u, v)
    call step(n, v, u)
  end do
  print *, u(1, 1), u(n / 2, n / 2), sum(u)
contains
  subroutine step(n, from, to)
    integer, value :: n
    real(8) :: from(n, n), to(n, n)
    integer :: i, j
    do i = 2, n - 1
      do j = 2, n - 1
        to(j, i) = 0.2d0 * (from(j, i) + from(j - 1, i) + from(j + 1, i) + from(j, i - 1) + from(j, i + 1))
      end do
    end do
  end subroutine
end program
