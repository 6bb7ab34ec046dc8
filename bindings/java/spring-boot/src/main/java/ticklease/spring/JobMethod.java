package ticklease.spring;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Future;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.support.DefaultScheduledTaskObservationConvention;
import org.springframework.scheduling.support.ScheduledTaskObservationContext;
import org.springframework.scheduling.support.ScheduledTaskObservationConvention;
import org.springframework.scheduling.support.ScheduledTaskObservationDocumentation;
import org.springframework.util.ReflectionUtils;
import ticklease.Tick;

/** A bean's method, which is called through the bean's proxies as a job's work. */
final class JobMethod {
  private static final ScheduledTaskObservationConvention CONVENTION =
      new DefaultScheduledTaskObservationConvention();

  private final Object bean;
  private final Method declared;
  private final Method callable;

  /** Fails with {@link IllegalArgumentException} if the method cannot be a job's work. */
  JobMethod(Object bean, Method method) {
    List<Class<?>> parameters = List.of(method.getParameterTypes());
    if (!parameters.isEmpty() && !parameters.equals(List.of(Tick.class))) {
      throw new IllegalArgumentException("it must take no argument, or only a ticklease.Tick");
    }
    if (returnsBeforeItEnds(bean, method)) {
      throw new IllegalArgumentException(
          "its tick would end before its work does. It must not be @Async, or return a future or a"
              + " publisher: wait for the result in the method");
    }
    try {
      callable = AopUtils.selectInvocableMethod(method, bean.getClass());
    } catch (IllegalStateException hiddenByProxy) {
      throw new IllegalArgumentException(hiddenByProxy.getMessage(), hiddenByProxy);
    }
    ReflectionUtils.makeAccessible(callable);
    this.bean = bean;
    this.declared = method;
  }

  private static boolean returnsBeforeItEnds(Object bean, Method method) {
    Class<?> result = method.getReturnType();
    return AnnotatedElementUtils.hasAnnotation(method, Async.class)
        || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class)
        || AnnotatedElementUtils.hasAnnotation(AopProxyUtils.ultimateTargetClass(bean), Async.class)
        || Future.class.isAssignableFrom(result)
        || CompletionStage.class.isAssignableFrom(result)
        || ReactiveAdapterRegistry.getSharedInstance().getAdapter(result) != null;
  }

  static String nameOf(Method method) {
    return method.getDeclaringClass().getName() + "." + method.getName();
  }

  /**
   * Runs it inside the observation that Spring gives a scheduled method, with its span and timer.
   */
  void run(Tick tick, ObservationRegistry registry) throws Exception {
    ScheduledTaskObservationContext context = new ScheduledTaskObservationContext(bean, declared);
    Observation observation =
        ScheduledTaskObservationDocumentation.TASKS_SCHEDULED_EXECUTION
            .observation(null, CONVENTION, () -> context, registry)
            .highCardinalityKeyValue("ticklease.job", tick.key())
            .highCardinalityKeyValue("ticklease.tick", tick.at().toString())
            .highCardinalityKeyValue("ticklease.attempt", Integer.toString(tick.attempt()));
    observation.observeChecked(
        () -> {
          call(tick);
          context.setComplete(true);
        });
  }

  private void call(Tick tick) throws Exception {
    try {
      callable.invoke(
          bean, callable.getParameterCount() == 0 ? new Object[0] : new Object[] {tick});
    } catch (InvocationTargetException wrapper) {
      ReflectionUtils.rethrowException(wrapper.getCause());
    }
  }

  @Override
  public String toString() {
    return nameOf(declared);
  }
}
